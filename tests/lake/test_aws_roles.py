"""Where credentials come from. Every service is a stand-in on loopback."""

import itertools
import json
import os
import pty
import threading
import urllib.parse

import pytest

from support import WINDOWS, aws

ROLE = "arn:aws:iam::1:role/"


@pytest.fixture
def s3():
    with aws.S3() as s3:
        s3.put("a.csv", "id\n7\n")
        yield s3


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return aws.make_certificate(tmp_path_factory.mktemp("sts") / "sts.pem")


def signers(folder, s3, env):
    """Who signs the requests of tarn's own store and of DuckDB, each with its token."""
    s3.requests.clear()
    own, duckdb = ["convert", "s3://b/a.csv", "-o", "-"], ["query", "--format=csv", "FROM 's3://b/a.csv'"]
    for command in [own] if WINDOWS else [own, duckdb]:
        assert folder.tarn(*command, env=s3.unsigned | env).stdout == "id\n7\n"
    return {(aws.signer(headers), headers["x-amz-security-token"]) for _, _, headers, _ in s3.requests}


def refusal(folder, s3, env):
    result = folder.tarn("convert", "s3://b/a.csv", "-o", "-", env=s3.unsigned | env, status=2)
    assert not s3.requests
    return result.stderr


def instance(request):
    """EC2's metadata service, in its second version only."""
    if request.command == "PUT":
        return 200, "session"
    if request.headers["x-aws-ec2-metadata-token"] != "session":
        return 401, ""
    if request.path.endswith("/security-credentials/"):
        return 200, "web"
    return 200, json.dumps(aws.temporary_credentials("instance"))


def on_instance(service):
    return {"AWS_EC2_METADATA_SERVICE_ENDPOINT": service.url, "AWS_EC2_METADATA_DISABLED": "false"}


def form(body):
    return dict(urllib.parse.parse_qsl(body.decode()))


def sts(request):
    asked = form(request.body)
    name, action = asked["RoleArn"].removeprefix(ROLE), asked["Action"]
    if name == "forbidden":
        return 403, "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>"
    fields = "".join(f"<{key}>{value}</{key}>" for key, value in aws.temporary_credentials(name).items())
    user = f"<AssumedRoleUser><Arn>arn:aws:sts::1:assumed-role/{name}/s</Arn></AssumedRoleUser>"
    result = f"<{action}Result>{user}<Credentials>{fields}</Credentials></{action}Result>"
    return 200, f"<{action}Response>{result}</{action}Response>"


def test_an_instance_role(folder, s3):
    with aws.Service(instance) as metadata:
        assert signers(folder, s3, on_instance(metadata)) == {("instance", "instance-token")}
        metadata.requests.clear()
        assert signers(folder, s3, on_instance(metadata) | s3.env) == {("tests", None)}
        off = on_instance(metadata) | {"AWS_EC2_METADATA_DISABLED": "TRUE"}
        assert signers(folder, s3, off) == {(None, None)}
        assert not metadata.requests


def test_requests_go_unsigned_where_no_metadata_service_answers(folder, s3):
    ended = threading.Event()
    with aws.Service(lambda request: ended.wait() and (404, "")) as silent:
        env = on_instance(silent) | {"AWS_METADATA_SERVICE_TIMEOUT": "1"}
        assert signers(folder, s3, env) == {(None, None)}
        ended.set()


@pytest.mark.posix("needs httpfs")
def test_nothing_is_asked_until_s3_is_named(project, s3):
    project.write("raw/a.csv", "id\n1\n")
    project.write("sources/a.yaml", {"from": "raw"})
    with aws.Service(instance) as metadata:
        env = s3.unsigned | on_instance(metadata)
        project.run(env=env)
        project.tarn("query", input="FROM bronze.a", env=env)
        keyboard, terminal = pty.openpty()
        with project.start("query", "--format=csv", stdin=terminal, env=env) as prompt:
            os.close(terminal)
            os.write(keyboard, b"SELECT 1 AS n;\n")
            assert prompt.stdout.readline() == "n\n"
            assert not metadata.requests
            os.write(keyboard, b"FROM 's3://b/a.csv';\n\x04")
            assert prompt.stdout.read() == "1\nid\n7\n"
        os.close(keyboard)
    assert {aws.signer(headers) for _, _, headers, _ in s3.requests} == {"instance"}


def test_a_containers_role(folder, s3):
    def agent(request):
        is_known = (request.path, request.headers["Authorization"]) == ("/v1/c?id=1", "pod-secret")
        return (200, json.dumps(aws.temporary_credentials("pod"))) if is_known else (403, "")

    with aws.Service(agent) as service, aws.Service(instance) as metadata:
        env = on_instance(metadata) | {"AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{service.url}/v1/c?id=1"}
        assert "could not get this container's AWS credentials" in refusal(folder, s3, env)
        token = {"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": str(folder.write("token", "pod-secret"))}
        for given in (token, {"AWS_CONTAINER_AUTHORIZATION_TOKEN": "pod-secret"}):
            assert signers(folder, s3, env | given) == {("pod", "pod-token")}
        assert not metadata.requests


def test_credentials_are_renewed_when_they_end(folder, s3):
    numbers = itertools.count(1)

    def agent(request):
        number = next(numbers)
        return 200, json.dumps(aws.temporary_credentials(f"key{number}", 3600 if number == 2 else -1))

    with aws.Service(agent) as service:
        env = s3.unsigned | {"AWS_CONTAINER_CREDENTIALS_FULL_URI": service.url}
        folder.tarn("convert", "s3://b/a.csv", "-o", "s3://b/b.csv", env=env)
    first, *later = [aws.signer(headers) for _, _, headers, _ in s3.requests]
    assert (first, set(later)) == ("key1", {"key2"})


def test_a_web_identity(folder, s3, certificate):
    with aws.Service(sts) as service, aws.Service(instance) as metadata:
        env = service.pose_as_sts(certificate) | on_instance(metadata) | {"AWS_ROLE_ARN": f"{ROLE}pod"}
        env["AWS_WEB_IDENTITY_TOKEN_FILE"] = str(folder.write("token", "signed.by.cluster"))
        for change, message in [
            ({"AWS_ROLE_ARN": f"{ROLE}forbidden"}, f'AWS role "{ROLE}forbidden": refused (AccessDenied)'),
            ({"AWS_WEB_IDENTITY_TOKEN_FILE": "absent"}, 'token file "absent" does not exist'),
            ({"AWS_ENDPOINT_URL_STS": service.url}, "is not HTTPS"),
        ]:
            assert message in refusal(folder, s3, env | change)
        assert signers(folder, s3, env) == {("pod", "pod-token")}
        assert form(service.requests[-1][3])["WebIdentityToken"] == "signed.by.cluster"
        assert not metadata.requests


def test_a_profile_assumes_one_role_by_another(folder, s3, certificate):
    config = f"""
        [profile inner]
        role_arn = {ROLE}inner
        source_profile = outer
        external_id = agreed
        region = eu-west-1
        [profile outer]
        role_arn = {ROLE}outer
        credential_source = Ec2InstanceMetadata
        [profile loop]
        role_arn = {ROLE}loop
        source_profile = loop
    """
    with aws.Service(sts) as service, aws.Service(instance) as metadata:
        env = service.pose_as_sts(certificate) | on_instance(metadata)
        env |= {"AWS_CONFIG_FILE": str(folder.write("config", config)), "AWS_PROFILE": "inner"}
        assert "leads back to it" in refusal(folder, s3, env | {"AWS_PROFILE": "loop"})
        assert "DISABLED is set" in refusal(folder, s3, env | {"AWS_EC2_METADATA_DISABLED": "true"})
        assert signers(folder, s3, env) == {("inner", "inner-token")}
    asked = [(aws.signer(headers), form(body).get("ExternalId")) for _, _, headers, body in service.requests]
    assert asked[:2] == [("instance", None), ("outer", "agreed")]
    assert "/eu-west-1/sts/" in service.requests[0][2]["Authorization"]


def test_profile_files_as_people_write_them(folder, s3):
    text = "\ufeff[default]\r\n  s3 =\r\n    aws_access_key_id = no\r\n  AWS_ACCESS_KEY_ID=mine\r\n"
    path = folder.write("keys", f"{text}  # note\r\n  aws_secret_access_key = a/secret+key\r\n".encode())
    env = {"AWS_SHARED_CREDENTIALS_FILE": str(path)}
    assert signers(folder, s3, env) == {("mine", None)}
    s3.requests.clear()
    path.write_text("[default]\nsecret-by-itself\n")
    message = refusal(folder, s3, env)
    assert f'"{path}" has a line' in message and "secret-by-itself" not in message


@pytest.mark.posix("needs httpfs")
def test_duckdb_puts_a_bucket_with_a_dot_in_the_path(folder):
    """No request is made: DuckDB only says which of its secrets it would use."""
    sql = " UNION ALL ".join(
        f"SELECT {n} AS n, secret_string LIKE '%url_style=path%' FROM duckdb_secrets() "
        f"WHERE name = (SELECT name FROM which_secret('s3://{bucket}/a.csv', 's3'))"
        for n, bucket in enumerate(["data.example.com", "data"])
    )
    env = {"AWS_ACCESS_KEY_ID": "tests", "AWS_SECRET_ACCESS_KEY": "not-a-secret"}
    assert sorted(folder.query(sql, env=env)) == [(0, True), (1, False)]
