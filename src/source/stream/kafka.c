/* The connector for kafka://. It fetches every partition from the position of the last commit.
 *
 * librdkafka goes on at the old offsets when a topic is made again under it. So messages gather in
 * an open chunk, which is handed on only after a broker has named the same topic once more. */
#include "source/stream/connector.h"

#include "os/hash.h"
#include "os/os.h"
#include "source/stream/kafka_client.h"
#include "source/stream/kafka_message.h"
#include "source/stream/kafka_refusal.h"
#include "source/stream/kafka_start.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    POLL_MS = 100,
    POLL_MESSAGES = 1024,
    RETRY_MS = 500,
    PATIENCE_SECONDS = 10, /* of a stream that is to end by itself */
    SURVEY_SECONDS = 10,   /* between looks for new partitions */
    CHUNK_BYTES = 4 << 20,
    CHUNK_RECORDS = 50000,
};

typedef struct {
    KafkaPlace place;
    KafkaRange held;   /* as it was when fetching started */
    bool is_unchecked; /* the broker has yet to accept the place's epoch */
} Partition;

/* Messages in the order received, and the position after them. */
typedef struct {
    Arena *arena;
    Records records;
    Volume volume;
    KafkaPosition position;
} Chunk;

typedef struct {
    Connector base;
    Arena *arena; /* the thread's */
    KafkaTopic topic;
    const char *name_hash;
    KafkaClient *client;
    bool until_closed, skip_expired;
    bool resumes; /* otherwise the stream starts where `startAt` says */
    KafkaPosition resume;
    KafkaStart start;
    bool start_is_unkept;
    KafkaIds ids; /* of the topic that is being read */
    LIST(Partition) partitions;
    Chunk open;
    double heard;
    /* Under the lock. */
    Arena *shared;
    LIST(Chunk) chunks;
    size_t taken;
} Kafka;

static bool is_full(const Chunk *chunk) {
    return chunk->volume.bytes >= CHUNK_BYTES || chunk->volume.records >= CHUNK_RECORDS;
}

static void seal(Kafka *k) {
    Chunk *chunk = &k->open;
    if (!chunk->arena) return;
    chunk->position.ids = k->ids;
    EACH (p, k->partitions) PUSH(chunk->arena, &chunk->position.places, p->place);
    lock_take(k->base.lock);
    PUSH(k->shared, &k->chunks, *chunk);
    volume_add(&k->base.waiting, chunk->volume, 1);
    lock_release(k->base.lock);
    *chunk = (Chunk){0};
}

static void keep_message(Kafka *k, const rd_kafka_message_t *m) {
    Chunk *chunk = &k->open;
    if (!chunk->arena) chunk->arena = arena_new();
    Record record = kafka_record(chunk->arena, m);
    const char *headers = record.envelope->headers;
    size_t bytes = m->len + m->key_len + (headers ? strlen(headers) : 0);
    PUSH(chunk->arena, &chunk->records, record);
    volume_add(&chunk->volume, (Volume){(int64_t)bytes, 1}, 1);
    k->partitions.items[m->partition].place = (KafkaPlace){
        .next = m->offset + 1, .last_offset = m->offset, .epoch = rd_kafka_message_leader_epoch(m)};
}

/* `err` says what is lost. If the user has accepted that, the place moves to `offset`. */
static bool accept_loss(Kafka *k, KafkaPlace *place, int64_t offset, Err *err) {
    err_hint(err, "To go on from offset %" PRId64 ", give --skip-expired once.", offset);
    TRY(k->skip_expired);
    connector_notice(&k->base, "%s; going on from offset %" PRId64, err->msg, offset);
    *place = kafka_place_at(offset);
    return true;
}

/* Makes a place one to fetch from, given the offsets that its partition still holds. */
static bool check_expiry(Kafka *k, int32_t id, KafkaPlace *place, KafkaRange held, Err *err) {
    /* An epoch vouches for the last message, and not for the markers after it. */
    if (place->epoch != NO_EPOCH && place->last_offset + 1 >= held.first)
        place->next = place->last_offset + 1;
    else
        place->epoch = NO_EPOCH;
    if (place->next >= held.first) return true;
    err_set(err, ERR_INPUT,
            "offsets %" PRId64 " to %" PRId64
            " of partition %d of topic \"%s\" expired before they were read",
            place->next, held.first - 1, id, k->topic.topic);
    return accept_loss(k, place, held.first, err);
}

/* The broker has what was read only before offset `agreed`, which is negative if unknown. */
static bool accept_truncation(Kafka *k, int32_t id, KafkaPlace *place, KafkaRange held,
                              int64_t agreed, Err *err) {
    err_set(err, ERR_INPUT,
            "partition %d of topic \"%s\" was read up to offset %" PRId64
            ", but has been truncated%s",
            id, k->topic.topic, place->next,
            agreed < 0 ? " or made again" : str_fmt(k->arena, " at offset %" PRId64, agreed));
    return accept_loss(k, place, MAX(agreed, held.first), err);
}

static bool fetch(Kafka *k, int32_t id, Err *err) {
    Partition *p = &k->partitions.items[id];
    p->is_unchecked = p->place.epoch != NO_EPOCH;
    return kafka_client_fetch(k->client, id, p->place, p->held, err);
}

/* librdkafka has stopped fetching, since the broker lacks the offset or its epoch ends before it.
 * Only the text tells those apart, and has that end. */
static bool fetch_again(Kafka *k, int32_t id, const char *reason, Err *err) {
    static const char END_MARK[] = "broker end offset is ";
    const char *said = strstr(reason, END_MARK);
    int64_t agreed = said ? strtoll(said + strlen(END_MARK), NULL, 10) : -1;
    Partition *p = &k->partitions.items[id];
    KafkaRange held;
    /* With the broker out of reach, it is enough that the same fetch will fail again. */
    if (!kafka_client_range(k->client, id, &held, err)) {
        if (p->place.epoch != NO_EPOCH) p->place.next = p->place.last_offset + 1;
        return err->kind == ERR_IO && fetch(k, id, err);
    }
    p->held = held;
    bool has_expired = p->place.next < held.first;
    TRY(check_expiry(k, id, &p->place, held, err));
    if (!has_expired && p->place.next > (said ? agreed : held.end))
        TRY(accept_truncation(k, id, &p->place, held, agreed, err));
    return fetch(k, id, err);
}

/* Every message of a partition that was added later is due, from offset 0. */
static bool find_start(Kafka *k, int32_t id, bool is_new_stream, Partition *out, Err *err) {
    KafkaRange held;
    TRY(kafka_client_range(k->client, id, &held, err));
    *out = (Partition){kafka_place_at(is_new_stream ? held.first : 0), held};
    if ((size_t)id < k->resume.places.len) out->place = k->resume.places.items[id];
    if (is_new_stream && k->topic.start >= 0) {
        int64_t offset;
        TRY(kafka_client_offset_at(k->client, id, k->topic.start, &offset, err));
        out->place.next = offset < 0 ? held.end : offset;
        return true;
    }
    TRY(check_expiry(k, id, &out->place, held, err));
    /* With an epoch, the broker will say how much is left of what was read. */
    return out->place.next <= held.end || out->place.epoch != NO_EPOCH ||
           accept_truncation(k, id, &out->place, held, -1, err);
}

static KafkaIds ids_copy(Arena *a, KafkaIds ids) {
    return (KafkaIds){ids.cluster ? str_copy(a, ids.cluster) : NULL,
                      ids.topic ? str_copy(a, ids.topic) : NULL};
}

/* "Latest" is decided once, also for a topic that has yet to be made. */
static bool settle_latest(Kafka *k, const KafkaDescription *topic, Err *err) {
    if (k->topic.start == START_LATEST && !k->resumes) {
        KafkaPosition ends = {ids_copy(k->arena, topic->ids)};
        for (int32_t id = 0; (size_t)id < topic->partitions; id++) {
            KafkaRange held;
            TRY(kafka_client_range(k->client, id, &held, err));
            PUSH(k->arena, &ends.places, kafka_place_at(held.end));
        }
        k->resume = ends;
        k->resumes = k->start_is_unkept = true;
    }
    TRY(!k->start_is_unkept || kafka_start_keep(&k->start, &k->resume, err));
    k->start_is_unkept = false;
    return true;
}

/* Whether this is the topic whose offsets the stream has. Another can be accepted only before
 * fetching starts. It is then read whole, or from the time that `startAt` gives. */
static bool check_same_topic(Kafka *k, const KafkaDescription *topic, Err *err) {
    bool is_fetching = k->partitions.len;
    const char *change = kafka_ids_change(is_fetching ? k->ids : k->resume.ids, topic->ids);
    if (!change && topic->partitions && topic->partitions < k->resume.places.len && !is_fetching)
        change = "has fewer partitions than it had";
    if (!change) return true;
    err_set(err, ERR_INPUT, "topic \"%s\" %s, so its offsets are not those that were read",
            k->topic.topic, change);
    err_hint(err,
             "To keep the table and add all that the topic now has, give --skip-expired once.");
    TRY(k->skip_expired && !is_fetching);
    connector_notice(&k->base, "%s; reading it again", err->msg);
    k->resume = (KafkaPosition){0};
    k->resumes = false;
    if (k->topic.start == START_LATEST) k->topic.start = START_EARLIEST;
    return true;
}

/* Takes all the new partitions or none, so that a position never leaves one out. */
static bool add_partitions(Kafka *k, const KafkaDescription *topic, Err *err) {
    size_t known = k->partitions.len, count = topic->partitions;
    if (count <= known) return true;
    for (size_t id = known; id < count; id++) {
        Partition p;
        if (!find_start(k, (int32_t)id, !k->resumes && !known, &p, err)) {
            k->partitions.len = known;
            return false;
        }
        PUSH(k->arena, &k->partitions, p);
    }
    if (!known) k->ids = ids_copy(k->arena, topic->ids);
    connector_notice(&k->base, "reading %zu partition%s of topic \"%s\"", count,
                     count == 1 ? "" : "s", k->topic.topic);
    for (size_t id = known; id < count; id++) TRY(fetch(k, (int32_t)id, err));
    return true;
}

/* Seals the open chunk, if it is from the same topic. */
static bool confirm(Kafka *k, Arena *a, KafkaDescription *topic, Err *err) {
    TRY(kafka_client_describe(k->client, a, topic, err) && check_same_topic(k, topic, err));
    seal(k);
    return true;
}

static bool survey(Kafka *k, Err *err) {
    Arena *a = arena_new();
    KafkaDescription topic;
    bool ok = confirm(k, a, &topic, err) && settle_latest(k, &topic, err) &&
              (topic.partitions ||
               kafka_client_fail(k->client, RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART, err)) &&
              add_partitions(k, &topic, err);
    arena_free(a);
    if (ok) k->heard = os_seconds();
    return ok;
}

static bool handle(Kafka *k, const rd_kafka_message_t *m, Err *err) {
    bool is_ours = m->rkt && m->partition >= 0 && (size_t)m->partition < k->partitions.len;
    Partition *p = is_ours ? &k->partitions.items[m->partition] : NULL;
    if (p && (!m->err || m->err == RD_KAFKA_RESP_ERR__PARTITION_EOF)) {
        k->heard = os_seconds();
        p->is_unchecked = false;
        if (!m->err && m->offset >= p->place.next) keep_message(k, m);
        /* A transaction's marker takes an offset, and is no message. */
        if (m->err) p->place.next = MAX(p->place.next, m->offset);
        return true;
    }
    if (p && m->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) {
        /* A topic that was made again is the likelier cause, and the better message. */
        TRY(survey(k, err) || err->kind == ERR_IO);
        return fetch_again(k, m->partition, rd_kafka_message_errstr(m), err);
    }
    if (m->err == RD_KAFKA_RESP_ERR__BAD_MSG || m->err == RD_KAFKA_RESP_ERR__BAD_COMPRESSION ||
        m->err == RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED)
        return fail(err, ERR_INPUT, "cannot read topic \"%s\": %s", k->topic.topic,
                    rd_kafka_message_errstr(m));
    TRY(!kafka_is_refusal(&k->topic, m->err, rd_kafka_message_errstr(m), err));
    kafka_client_complain(k->client, rd_kafka_message_errstr(m));
    return true;
}

static bool poll_messages(Kafka *k, Err *err) {
    TRY(kafka_client_attend(k->client, is_full(&k->open) ? POLL_MS : 0, err));
    for (int count = 0; count < POLL_MESSAGES && !is_full(&k->open); count++) {
        rd_kafka_message_t *m = kafka_client_next(k->client, count ? 0 : POLL_MS);
        if (!m) break;
        bool ok = handle(k, m, err);
        rd_kafka_message_destroy(m);
        TRY(ok);
    }
    return true;
}

static bool is_done(const Kafka *k) {
    TRY(k->until_closed && k->partitions.len);
    EACH (p, k->partitions) TRY(p->place.next >= p->held.end && !p->is_unchecked);
    return true;
}

typedef enum { ORDER_READ, ORDER_FLUSH, ORDER_STOP } Order;

/* Waits while there is no room for more. */
static Order await_order(Kafka *k) {
    Connector *c = &k->base;
    lock_take(c->lock);
    while (!c->stopping && !c->flushing && volume_fills(c->waiting, MOST_WAITING_BATCHES)) {
        lock_wait(c->lock, -1);
        k->heard = os_seconds();
    }
    Order order = c->stopping ? ORDER_STOP : c->flushing ? ORDER_FLUSH : ORDER_READ;
    lock_release(c->lock);
    return order;
}

static void end_flush(Connector *c) {
    lock_take(c->lock);
    c->flushing = false;
    lock_wake_all(c->lock);
    lock_release(c->lock);
}

/* Outlives a broker that is out of reach. Sets `*next` to when another survey is due. */
static bool survey_patiently(Kafka *k, double *next, Err *err) {
    Err problem;
    bool ok = survey(k, &problem);
    bool is_patient = !k->until_closed || os_seconds() - k->heard < PATIENCE_SECONDS;
    if (!ok && (problem.kind != ERR_IO || !is_patient)) {
        *err = problem;
        return false;
    }
    /* librdkafka's own complaint comes first, since it names the cause. */
    TRY(ok || kafka_client_attend(k->client, POLL_MS, err));
    if (!ok) kafka_client_complain(k->client, problem.msg);
    connector_set_outage(&k->base, ok ? NULL : problem.msg);
    *next = os_seconds() + (ok ? SURVEY_SECONDS : RETRY_MS / 1000.0);
    return true;
}

static bool receive_all(Kafka *k, Err *err) {
    double next_survey = 0;
    for (Order order; (order = await_order(k)) != ORDER_STOP;) {
        bool is_wanted = order == ORDER_FLUSH || is_full(&k->open) || is_done(k);
        if ((k->open.arena && is_wanted) || os_seconds() >= next_survey)
            TRY(survey_patiently(k, &next_survey, err));
        else if (order == ORDER_READ)
            TRY(poll_messages(k, err));
        if (order == ORDER_FLUSH) end_flush(&k->base);
        if (is_done(k) && !k->open.arena) break;
    }
    return true;
}

/* What cannot be confirmed at the end is still in the topic. */
static void receive(void *connector) {
    Kafka *k = connector;
    Err err = {0}, last = {0};
    KafkaDescription topic;
    bool ok = receive_all(k, &err);
    if (k->open.arena && !confirm(k, k->arena, &topic, &last)) {
        arena_free(k->open.arena);
        if (ok && last.kind != ERR_IO) ok = false, err = last;
    }
    connector_end(&k->base, ok ? NULL : &err);
}

static void wake(Connector *c) { kafka_client_wake(((Kafka *)c)->client); }

static bool take(Connector *c, Arena *a, Intake *out, Err *err) {
    (void)err;
    Kafka *k = (Kafka *)c;
    Volume volume = {0};
    KafkaPosition position = {0};
    *out = (Intake){0};
    lock_take(c->lock);
    for (k->taken = 0; k->taken < k->chunks.len && !volume_fills(volume, 1); k->taken++) {
        const Chunk *chunk = &k->chunks.items[k->taken];
        EACH (record, chunk->records) PUSH(a, &out->records, *record);
        volume_add(&volume, chunk->volume, 1);
        position = chunk->position;
    }
    lock_release(c->lock);
    out->position = json_keep(a, kafka_position_json(&position, k->name_hash));
    return true;
}

static bool release(Connector *c, Err *err) {
    (void)err;
    Kafka *k = (Kafka *)c;
    if (!k->taken) return true;
    lock_take(c->lock);
    KafkaPosition position = k->chunks.items[k->taken - 1].position;
    lock_release(c->lock);
    kafka_client_report(k->client, &position);
    lock_take(c->lock);
    for (size_t i = 0; i < k->taken; i++) {
        volume_add(&c->waiting, k->chunks.items[i].volume, -1);
        arena_free(k->chunks.items[i].arena);
    }
    k->chunks.len -= k->taken;
    memmove(k->chunks.items, k->chunks.items + k->taken, k->chunks.len * sizeof(Chunk));
    k->taken = 0;
    lock_wake_all(c->lock);
    lock_release(c->lock);
    return true;
}

static void free_chunks(void *subject) {
    Kafka *k = subject;
    EACH (chunk, k->chunks) arena_free(chunk->arena);
}

static bool find_resume(Arena *a, Kafka *k, const ConnectorSetup *setup, Err *err) {
    json_t *stored = json_keep(a, json_deep_copy(setup->position));
    if (stored && !str_eq(json_get_text(stored, "topic"), k->name_hash)) {
        err_set(err, ERR_USAGE, "table \"%s\" holds the messages and offsets of another topic",
                setup->action->label);
        err_hint(err, "Give the source another name, or start over with `tarn drop %s`.",
                 setup->action->label);
        return false;
    }
    if (!stored && k->topic.start == START_LATEST)
        TRY(kafka_start_load(a, setup->lake, setup->action->name, k->name_hash, &k->start, &stored,
                             err));
    k->resumes = stored != NULL;
    k->resume = kafka_position_read(a, stored);
    return true;
}

bool kafka_connector_open(Arena *a, const ConnectorSetup *setup, Connector **out, Err *err) {
    static const ConnectorOps ops = {wake, take, release};
    Kafka *k = NEW(a, Kafka);
    *k = (Kafka){.arena = arena_child(a),
                 .shared = arena_child(a),
                 .until_closed = setup->until_closed,
                 .skip_expired = setup->skip_expired,
                 .heard = os_seconds()};
    connector_init(*out = &k->base, a, &ops, "is still in the topic");
    TRY(kafka_topic_parse(a, setup->action->source, &k->topic, err));
    /* As a hash, since the name may have come from the environment. */
    k->name_hash = hash_bytes(a, bytes_of(k->topic.topic));
    TRY(find_resume(a, k, setup, err));
    TRY(kafka_client_open(a, &k->base, setup, &k->topic, &k->client, err));
    arena_defer(a, free_chunks, k);
    connector_start(&k->base, a, receive);
    return true;
}
