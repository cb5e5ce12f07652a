"""Full files that arrive again and again, of which only the differences are loaded."""
