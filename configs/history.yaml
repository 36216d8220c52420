# The intervals that the history of estimation offers, from Laplace to Welch.
methods: [laplace, gauss, edgeworth, likelihood, {use: fiducial, label: fisher}, welch]
designs: [[3, 3], [5, 5], [5, 15], [10, 10], [10, 30], [50, 50]]
ratio: [0, {from: 0.001, to: 1000, points: 61, spacing: log}, inf]
worst_case: true
