"""What a case is: its schema, the paper's Table 1, its file, and its 2D views of a 3D field."""
