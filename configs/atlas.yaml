# Eight rules on every design up to 50 + 50: 7.8 million exact cells.
methods: [hsu, welch, welch-aspin, banerjee, cochran-cox, pooled, wald, fiducial]
n1: {from: 2, to: 50}
n2: {from: 2, to: 50}
ratio: {from: 0.01, to: 100, points: 101, spacing: log}
level: [0.9, 0.95, 0.99, 0.999]
