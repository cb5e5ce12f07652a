from uploads.models.files import StoredFile

__all__ = ["StoredFile"]
