import pytest


@pytest.mark.parametrize(
    ("host", "topics", "rows", "subjects"),
    [
        # Far more clicks than is usual at its position, on page one or not.
        ("zetaworks", [], [("zeta", 3000, 90_000, 14), ("zeta login", 9, 900, 3)], []),
        ("zetaworks", [], [("zeta", 90, 9000, 7)], []),
        ("the-zeta", [], [("zeta", 90, 9000, 7)], []),
        ("zetaworks", [], [("zeta", 3000, 90_000, 14), ("zeta cone", 1, 900, 20)], ["zeta cone"]),
        ("zetaworks", [], [("zen", 9, 9000, 7)], ["zen"]),
        ("oatlab", [], [("oat", 9, 9000, 18)], ["oat"]),
        ("oatlab", [], [("oat", 90, 9000, 7), ("oat milk", 3, 900, 12)], ["oat", "oat milk"]),
        ("oatlab", ["Rolling oats at home"], [("oat", 90, 9000, 7)], ["oat"]),
    ],
)
def test_a_part_of_the_domains_name_is_the_brand_if_the_data_says_so(
    studio, host, topics, rows, subjects
):
    export = studio.sandbox.folder / "Queries.csv"
    lines = [f"{query},{clicks},{seen},1%,{position}\n" for query, clicks, seen, position in rows]
    export.write_text("Top queries,Clicks,Impressions,CTR,Position\n" + "".join(lines))
    studio.configure(url=f"https://{host}.example", topics=topics)
    studio.overview.import_export("blog", export)
    assert [target.query for target in studio.overview.targets("blog")] == subjects

    studio.configure(brand=[])
    assert rows[0][0] in [target.query for target in studio.overview.targets("blog")]
