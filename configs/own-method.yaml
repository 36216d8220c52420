# A rule and a procedure of one's own, from mine.py beside this file.
methods:
  - hsu
  - welch
  - {python: "mine.py:damped"}
  - {python: "mine.py:damped", label: damped-more, damping: 0.8}
  - {python: "mine.py:paired_at_random"}
designs: [[5, 5], [3, 15], [5, 15]]
ratio: [0, {from: 0.01, to: 100, points: 21, spacing: log}, inf]
worst_case: true
