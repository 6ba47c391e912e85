#include <dusknet.h>

#include <iostream>

int main() {
    const dusknet::api::Detector detector("cpuNet");  // or ("my.cfg", "my.weights")
    for (const dusknet::api::Object& object : detector.detect("stop.jpg").objects) {
        std::cout << detector.class_names()[object.class_id] << " at " << object.left << ", " << object.top << "\n";
    }
}
