"""What the MLP sees. Each formula serves one sample and a block alike (see `past`).

A reading passes through `signal`, `scales`, `cycle` and `habits`, and the groups in `groups` name the inputs that come
of them. A stored model finds its inputs by those names, so a formula that has been released never changes: add another.
"""
