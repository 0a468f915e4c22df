val: images
names: [person]
