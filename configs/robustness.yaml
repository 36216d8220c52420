# What is left of each method's level, and its power, when the data are not normal.
methods: [hsu, welch, pooled, bootstrap-t, bootstrap-bca, permutation, yuen]
designs: [[10, 10], [5, 15], [20, 40]]
ratio: [0.0625, 0.25, 1, 4, 16]
effect: [0.5, 1]
populations:
  - normal
  - laplace
  - {use: lognorm, s: 0.8, label: skewed}
  - {use: contaminated, fraction: 0.1, scale: 10}
  - {label: mixed, group1: uniform, group2: expon}
simulation: {replicates: 10000, seed: 1}
