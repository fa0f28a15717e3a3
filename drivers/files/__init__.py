"""Users' files, in and out. This is the only package that imports pandas."""
