"""Tables of numbers, read as spreadsheets, plotting tools and people save them."""

from swinglab.tables.csv_files import (
    read_table as read_table,
    write_table as write_table,
)
