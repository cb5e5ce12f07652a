from tests.portal.api.helpers import refusal

AREA = '[entities.site.attributes]\narea = { kind = "decimal" }\n'


def test_a_pipeline_previews_and_then_saves(api, upload):
    upload("sites.csv", "key,area\nA,about 50\n")
    preview = api.post("configuration", json={"toml": AREA, "preview": True}).json()
    assert preview["unconverted"][0]["examples"][0]["value"] == "about 50"
    assert api.read("configuration") == {"version": 0, "toml": ""}
    saved = api.post("configuration", json={"toml": AREA, "version": preview["version"]}).json()
    assert (saved["version"], len(saved["batches"])) == (1, 1)
    assert api.read("configuration") == {"version": 1, "toml": AREA}
    assert refusal(api.post("configuration", json={"toml": "", "version": 0})) == (409, "configuration_changed")
    assert refusal(api.post("configuration", json={"toml": "[x"})) == (400, "invalid_configuration")
