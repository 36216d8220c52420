# Intervals that predict the difference of the means of two future samples of 5.
# Larger future samples, in a store of their own, bring these curves to those for δ.
methods: [hsu, banerjee, fiducial, welch, pooled]
designs: [[5, 5], [5, 15], [10, 30]]
ratio: [0, {from: 0.001, to: 1000, points: 61, spacing: log}, inf]
future: [5, 5]
worst_case: true
