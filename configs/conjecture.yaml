# Two valid rules that are never longer than Hsu's, beside Welch's, which is not valid.
methods: [hsu, banerjee, calibrated, welch]
designs: [[3, 3], [5, 5], [10, 10], [3, 15], [5, 15], [10, 30]]
ratio: [0, {from: 0.001, to: 1000, points: 61, spacing: log}, inf]
worst_case: true
