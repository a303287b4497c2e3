"""The tail's page, `operate` commands and stop."""
