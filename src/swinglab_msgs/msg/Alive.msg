# A node's sign of life, four times a second. DDS itself takes 20 s to notice a killed node.

string node      # its name, without the namespace
string process   # host:pid, which tells two nodes of one name apart
string[] serves  # the full names of its services, and of its actions' services
bool leaving     # true in the last message of a node that exits in good order
