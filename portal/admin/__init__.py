"""The pages of the portal. `site` is the frame; each other module adds the pages of one subject."""
