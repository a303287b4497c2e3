"""The batter's page, `operate` commands and stop."""
