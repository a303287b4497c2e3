"""The snakeboard's tables, as users save and read them."""
