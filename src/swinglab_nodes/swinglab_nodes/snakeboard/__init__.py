"""The snakeboard's nodes."""
