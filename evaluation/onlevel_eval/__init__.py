"""`onlevel eval`: measures how difficulty control changes replies' accuracy and difficulty."""
