"""The figures of Morris, MacGlashan, Littman and Cushman (2017), and what its authors left as intractable."""
