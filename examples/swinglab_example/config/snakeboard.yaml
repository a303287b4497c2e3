# Only what differs from the defaults. This is the board that board.py has.
/**:
  ros__parameters:
    board:
      mass: 60
