"""The action `identify`, and how both of the board's nodes come to use its fit."""
