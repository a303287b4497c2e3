"""The snakeboard's page, `operate` commands and stop."""
