import dusknet

found = dusknet.Detector("cpuNet")("data/stop.jpg")  # or an array, a PIL image, or a list of them
print(found.class_name, found.confidence, found.xyxy)
