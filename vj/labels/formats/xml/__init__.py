"""The label formats that are XML."""
