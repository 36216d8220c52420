# Fisher's second problem: n1 groups of n2 observations, and ratio = between / within variance.
problem: variance-of-means
methods: [fiducial, mls, satterthwaite]
designs: [[4, 3], [8, 5], [20, 10]]
ratio: [0, {from: 0.001, to: 100, points: 51, spacing: log}, inf]
