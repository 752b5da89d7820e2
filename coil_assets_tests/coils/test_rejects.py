"""Rejected rows whose cause a poll cannot see being removed."""

import pytest


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM coils WHERE description = 'no id'",
        "UPDATE coils SET invcoil = 'NAMED', ts = '2020-06-01 12:00' WHERE description = 'no id'",
    ],
)
def test_a_run_that_the_user_starts_clears_rejects_whose_rows_are_gone(erp, statement):
    erp.configure_sync(Overlap="0s")
    erp.add_coils(None, description="no id")
    erp.add_coils(None, description="still no id")
    erp.add_coils("DELETED", "KEPT", material=None)
    erp.add_coils("A")
    assert erp.plant.run_sync().rejected == 4
    erp.database.execute(statement)
    erp.delete_coils("DELETED")

    erp.plant.run_sync(is_routine=True)
    assert len(erp.plant.list_json("rejects")) == 4
    assert erp.plant.run_sync().mode == "incremental"
    rejects = erp.plant.list_json("rejects")
    assert [reject["key"] for reject in rejects] == [None, "KEPT"]
    assert rejects[0]["values"]["Description"] == "still no id"
