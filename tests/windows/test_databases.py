"""The databases' client libraries, which are built from source for Windows."""

import pytest

from support.databases import Maria, Postgres

pytestmark = pytest.mark.windows


@pytest.mark.parametrize("kind, tls", [(Postgres, "sslmode=require"), (Maria, "ssl-mode=required")])
def test_a_table_is_loaded_over_tls(project, kind, tls):
    with kind() as server:
        db = server.new_database()
        db.sql(f"CREATE TABLE t (id BIGINT, v TEXT); INSERT INTO t VALUES ({2**63 - 1}, 'thé')")
        project.write("sources/t.yaml", {"from": f"{db.url}?{tls}", "table": "t"})
        project.run()
        assert project.rows("bronze.t", "id", "v") == [(2**63 - 1, "thé")]
        if kind is Maria:
            project.write("sources/t.yaml", {"from": f"{db.url}?ssl-mode=verify_ca", "table": "t"})
            said = project.tarn("run", status=1, env={"SSL_CERT_FILE": ""}).stderr
            assert "cannot be verified without ssl-ca" in said
