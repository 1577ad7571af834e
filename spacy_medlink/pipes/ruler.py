make_ruler = None
