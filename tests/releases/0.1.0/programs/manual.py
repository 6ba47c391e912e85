import dusknet

detector = dusknet.Detector("cpuNet")  # or ("my.cfg", "my.weights")
found = detector("data/stop.jpg", threshold=0.5)
for name, score, box in zip(found.class_name, found.confidence, found.xyxy):
    print(name, score, box)

profile = dusknet.profile("squeezed-edge-yolo", size=320)
print(profile.forward_ms, max(profile.layers, key=lambda layer: layer.ms))

result = dusknet.train("obj.data", "model.cfg", "model.weights", steps=3, map=True, on_step=print)  # or minutes=5
report = dusknet.map("obj.data", "model.cfg", result.best)
print(report.map, report.coco_ap, report.classes[0].tally.recall)
