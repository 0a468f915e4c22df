# Synthetic shapes, drawn by datasets/draw_demo.py
val: images/val
names:
  0: balloon
  1: gem
  2: heart
  3: kite
  4: star
