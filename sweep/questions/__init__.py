"""Questions about rules that hold over whole ranges of ratios, and so need no grid."""
