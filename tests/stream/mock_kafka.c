/* librdkafka's mock cluster, on a free loopback port. It prints its address, and then answers each
 * line of standard input with one line:
 *   topic NAME PARTITIONS
 *   send TOPIC PARTITION KEY VALUE [NAME VALUE]...   with headers; no answer. Keys and values are
 *                                    in hex after an "x", or "-" for none
 *   elect TOPIC PARTITION            starts a new leader epoch
 *   refuse REQUEST CODE              the next thousand requests of that kind
 *   flush | down | up
 *   error TOPIC CODE                 what its metadata is answered with; 0 for none
 *   committed GROUP TOPIC PARTITION  the group's offset */
#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WAIT_MS = 20000 };

static char *word(void) {
    char *next = strtok(NULL, " \n");
    if (!next) abort();
    return next;
}

static int number(void) { return (int)strtol(word(), NULL, 10); }

static char *unhex(char *text, size_t *len) {
    *len = strlen(text) / 2;
    if (*text == '-') return NULL;
    for (size_t i = 0; i < *len; i++)
        text[i] = (char)strtol((char[]){text[1 + 2 * i], text[2 + 2 * i], 0}, NULL, 16);
    return text;
}

static rd_kafka_t *client(rd_kafka_type_t type, const char *brokers, const char *group) {
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set(conf, "log_level", "0", NULL, 0);
    rd_kafka_conf_set(conf, "enable.metrics.push", "false", NULL, 0);
    if (brokers) rd_kafka_conf_set(conf, "bootstrap.servers", brokers, NULL, 0);
    if (group) rd_kafka_conf_set(conf, "group.id", group, NULL, 0);
    char problem[256];
    return rd_kafka_new(type, conf, problem, sizeof problem);
}

static void send_message(rd_kafka_t *producer) {
    size_t key_len, value_len;
    const char *topic = word();
    int partition = number();
    char *key = unhex(word(), &key_len);
    char *value = unhex(word(), &value_len);
    rd_kafka_headers_t *headers = rd_kafka_headers_new(0);
    for (const char *name; (name = strtok(NULL, " \n"));) {
        size_t len;
        const char *text = unhex(word(), &len);
        rd_kafka_header_add(headers, name, -1, text, (ssize_t)len);
    }
    if (rd_kafka_producev(producer, RD_KAFKA_V_TOPIC(topic), RD_KAFKA_V_PARTITION(partition),
                          RD_KAFKA_V_KEY(key, key_len), RD_KAFKA_V_VALUE(value, value_len),
                          RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY), RD_KAFKA_V_HEADERS(headers),
                          RD_KAFKA_V_END))
        abort();
}

static long long committed(const char *brokers) {
    rd_kafka_t *consumer = client(RD_KAFKA_CONSUMER, brokers, word());
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);
    const char *topic = word();
    rd_kafka_topic_partition_list_add(list, topic, number());
    rd_kafka_committed(consumer, list, WAIT_MS);
    long long offset = list->elems[0].offset;
    rd_kafka_topic_partition_list_destroy(list);
    rd_kafka_destroy(consumer);
    return offset;
}

static long long obey(const char *command, rd_kafka_mock_cluster_t *cluster, rd_kafka_t *producer) {
    if (!strcmp(command, "topic")) {
        const char *name = word();
        return rd_kafka_mock_topic_create(cluster, name, number(), 1);
    }
    if (!strcmp(command, "error")) {
        const char *name = word();
        rd_kafka_mock_topic_set_error(cluster, name, number());
        return 0;
    }
    if (!strcmp(command, "elect")) {
        const char *name = word();
        return rd_kafka_mock_partition_set_leader(cluster, name, number(), 1);
    }
    if (!strcmp(command, "refuse")) {
        int request = number(), code = number();
        for (int i = 0; i < 1000; i++)
            rd_kafka_mock_push_request_errors(cluster, (int16_t)request, 1, code);
        return 0;
    }
    if (!strcmp(command, "flush")) return rd_kafka_flush(producer, WAIT_MS);
    if (!strcmp(command, "down")) return rd_kafka_mock_broker_set_down(cluster, 1);
    if (!strcmp(command, "up")) return rd_kafka_mock_broker_set_up(cluster, 1);
    return committed(rd_kafka_mock_cluster_bootstraps(cluster));
}

int main(void) {
    rd_kafka_t *host = client(RD_KAFKA_PRODUCER, NULL, NULL);
    rd_kafka_mock_cluster_t *cluster = rd_kafka_mock_cluster_new(host, 1);
    rd_kafka_t *producer =
        client(RD_KAFKA_PRODUCER, rd_kafka_mock_cluster_bootstraps(cluster), NULL);
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts(rd_kafka_mock_cluster_bootstraps(cluster));
    static char line[1 << 24];
    while (fgets(line, sizeof line, stdin) && *line != '\n') {
        const char *command = strtok(line, " \n");
        if (!strcmp(command, "send"))
            send_message(producer);
        else
            printf("%lld\n", obey(command, cluster, producer));
    }
    rd_kafka_destroy(producer);
    rd_kafka_mock_cluster_destroy(cluster);
    rd_kafka_destroy(host);
    return 0;
}
