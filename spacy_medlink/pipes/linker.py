make_linker = None
