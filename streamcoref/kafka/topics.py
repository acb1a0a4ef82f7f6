"""Creates the daemon's topics where they are missing, and checks them where they are not."""

import logging
import time
from dataclasses import dataclass
from typing import Any

from kafka.admin import ConfigResource
from kafka.errors import TopicAlreadyExistsError, UnknownTopicOrPartitionError, for_code

from streamcoref.kafka.errors import BrokerError, RefusalError
from streamcoref.kafka.settings import Settings
from streamcoref.kafka.wire import MAX_HEADER_BYTES

log = logging.getLogger(__name__)

ENVELOPE_BYTES = MAX_HEADER_BYTES + (16 << 10)  # a record's key, headers and framing, and lz4's worst case
_DEFAULT_RECORD_BYTES = 1_048_588  # Kafka's
_MIN_RECORD_BYTES = 512 << 10
_HOUR_MS = 3_600_000
# Only closed segments are compacted. Kafka's defaults would keep a week of old snapshots, and erased text for longer.
_CHANGELOG_CONFIGS = {
    "cleanup.policy": "compact",
    "segment.bytes": 64 << 20,
    "segment.ms": _HOUR_MS,
    "max.compaction.lag.ms": 24 * _HOUR_MS,
}
KEEP_ALL_CONFIGS = {"cleanup.policy": "delete"}


def now_ms() -> int:
    return time.time_ns() // 1_000_000


@dataclass(frozen=True)
class Topic:
    name: str
    id: str  # changes when the topic is deleted and made again
    partitions: int
    configs: dict[str, str]

    @property
    def record_bytes(self) -> int:
        return int(self.configs.get("max.message.bytes", _DEFAULT_RECORD_BYTES))

    @property
    def policy(self) -> str:
        return self.configs["cleanup.policy"]

    def accepted_timestamp(self, timestamp: int) -> int:
        """`timestamp`, or the present if the topic would reject it by the time it arrives."""
        now = now_ms()
        either = self.configs.get("message.timestamp.difference.max.ms", 2**63)
        before, after = (int(self.configs.get(f"message.timestamp.{s}.max.ms", either)) for s in ("before", "after"))
        return timestamp if max(0, now - 0.9 * before) <= timestamp <= now + 0.9 * after else now


@dataclass(frozen=True)
class Topics:
    input: Topic
    output: Topic
    changelog: Topic
    dead_letters: Topic


def ensure_topic(admin: Any, name: str, partitions: int, configs: dict[str, Any] | None = None) -> dict[str, Any]:
    """The topic's metadata, after creating it if need be, with the cluster's default replication."""
    (found,) = admin.describe_topics([name])
    error = for_code(found["error_code"])
    if error is UnknownTopicOrPartitionError:
        wanted = {"num_partitions": partitions, "configs": {k: str(v) for k, v in (configs or {}).items()}}
        (made,) = admin.create_topics({name: wanted}, raise_errors=False)["topics"]
        if made["error_code"] not in (0, TopicAlreadyExistsError.errno):
            raise BrokerError(f"the topic {name} is missing and cannot be created: {made['error_message']}")
        admin.wait_for_topics([name])
        log.info("created the topic %s", name)
        (found,) = admin.describe_topics([name])
    elif found["error_code"]:
        raise error(name)
    return dict(found)


def _topic(admin: Any, name: str, partitions: int, configs: dict[str, Any]) -> Topic:
    found = ensure_topic(admin, name, partitions, configs)
    described = admin.describe_configs([ConfigResource("TOPIC", name)], config_filter="all")["topic"].get(name)
    if not described:
        raise BrokerError(f"the settings of the topic {name} cannot be read; allow DescribeConfigs on it")
    values = {key: entry["value"] for key, entry in described.items()}
    return Topic(name, str(found.get("topic_id")), len(found["partitions"]), values)


def prepare_topics(admin: Any, settings: Settings, snapshot_bytes: int) -> Topics:
    state_bytes = snapshot_bytes + snapshot_bytes // 100 + ENVELOPE_BYTES
    source = _topic(admin, settings.input_topic, settings.partitions, KEEP_ALL_CONFIGS)
    changelog_configs = _CHANGELOG_CONFIGS | {"max.message.bytes": max(state_bytes, _DEFAULT_RECORD_BYTES)}
    topics = Topics(
        source,
        _topic(admin, settings.output_topic, source.partitions, KEEP_ALL_CONFIGS),
        _topic(admin, settings.changelog_topic, source.partitions, changelog_configs),
        _topic(admin, settings.dead_letter_topic, 1, KEEP_ALL_CONFIGS),
    )
    _check(topics, state_bytes)
    return topics


def _check(topics: Topics, state_bytes: int) -> None:
    source, changelog = topics.input, topics.changelog
    if changelog.partitions != source.partitions:
        raise RefusalError(
            f"{source.name} has {source.partitions} partitions and {changelog.name} has {changelog.partitions}; add "
            "partitions to the smaller one (an open document whose key moves to another partition ends with a gap)"
        )
    if changelog.policy != "compact":
        raise RefusalError(f"{changelog.name} would lose open documents; set its cleanup.policy=compact")
    if changelog.record_bytes < state_bytes:
        raise RefusalError(
            f"a snapshot may need {state_bytes} bytes and {changelog.name} takes {changelog.record_bytes}; "
            "raise its max.message.bytes, or lower --slots"
        )
    for topic in (topics.output, topics.dead_letters):
        if "compact" in topic.policy:
            raise RefusalError(f"{topic.name} would keep only each key's last record; set its cleanup.policy=delete")
        if topic.record_bytes < _MIN_RECORD_BYTES:
            raise RefusalError(f"{topic.name} takes too small records; set its max.message.bytes={_MIN_RECORD_BYTES}")
    if "compact" in source.policy:
        log.warning("%s is compacted, which suits whole documents only: chunks would be lost", source.name)
