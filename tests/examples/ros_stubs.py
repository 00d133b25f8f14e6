"""Stand-ins for `rclpy`, and for the messages of `sensor_msgs` and `vision_msgs` 4, which reject unknown fields."""

from dataclasses import field, make_dataclass
from types import SimpleNamespace


def define_message(name, **field_factories):
    fields = [(key, object, field(default_factory=factory)) for key, factory in field_factories.items()]
    return make_dataclass(name, fields, slots=True)


Point2D = define_message("Point2D", x=float, y=float)
Pose2D = define_message("Pose2D", position=Point2D, theta=float)
BoundingBox2D = define_message("BoundingBox2D", center=Pose2D, size_x=float, size_y=float)
ObjectHypothesis = define_message("ObjectHypothesis", class_id=str, score=float)
Image = define_message(
    "Image", header=object, height=int, width=int, encoding=str, is_bigendian=int, step=int, data=bytes
)


class FakeNode:
    def __init__(self, _name):
        self.published, self.errors = [], []

    def declare_parameter(self, _name, default):
        return SimpleNamespace(value=default)

    def create_publisher(self, *_):
        return SimpleNamespace(publish=self.published.append)

    def create_subscription(self, _type, _topic, callback, _qos):
        self.receive_image = callback

    def get_logger(self):
        return SimpleNamespace(error=lambda message, **_: self.errors.append(message))


MODULES = {
    "rclpy": SimpleNamespace(),
    "rclpy.executors": SimpleNamespace(ExternalShutdownException=Exception),
    "rclpy.node": SimpleNamespace(Node=FakeNode),
    "rclpy.qos": SimpleNamespace(QoSProfile=dict, ReliabilityPolicy=SimpleNamespace(BEST_EFFORT=2)),
    "sensor_msgs.msg": SimpleNamespace(Image=Image),
    "vision_msgs.msg": SimpleNamespace(
        Detection2D=define_message("Detection2D", header=object, results=list, bbox=BoundingBox2D, id=str),
        Detection2DArray=define_message("Detection2DArray", header=object, detections=list),
        ObjectHypothesisWithPose=define_message(
            "ObjectHypothesisWithPose", hypothesis=ObjectHypothesis, pose=object
        ),
    ),
}
