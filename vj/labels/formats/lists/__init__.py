"""The label formats that are lines of plain text, and list many images in one file."""
