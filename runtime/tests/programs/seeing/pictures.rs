//! Route pictures.

use tungsten::view::Picture;
use tungsten::{Code, Options};

use super::{anchored, awkward, turns};
use crate::support::design;

const CROSS: &str = "let east = color() let north = color()
let all = rect(0 0 W H)
all : paint(east [L|L>R|R])
all : paint(north [D|D>U|U])";

fn drawn<T>(layout: &str, (width, height): (i64, i64), draw: impl FnOnce(Picture) -> T) -> T {
    let design = design(layout, &[]).set("W", width).set("H", height);
    draw(Picture::of(&design.compile(&Options::default()).unwrap().0))
}

#[test]
fn text_shows_names_positions_and_links() {
    insta::assert_snapshot!(anchored(turns().load().unwrap().picture()));
}

#[test]
fn the_books_svg_is_up_to_date() {
    let svg = turns().load().unwrap().picture().svg();
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../book/src/guide/turns.svg");
    assert!(std::fs::read_to_string(path).unwrap() == svg, "draw turns.paint again with `tungsten view -o`");
}

#[test]
fn svg_dashes_the_positions_that_are_closed_at_load() {
    let svg = turns().load().unwrap().picture().svg();
    let count = |class: &str| svg.matches(&format!("class=\"{class}\"")).count();
    assert_eq!([count("core"), count("way"), count("way later"), count("position")], [4, 4, 3, 6]);
}

#[test]
fn a_wafer_is_drawn_by_its_distinct_rows_and_columns() {
    let (text, svg) = drawn(CROSS, (762, 1172), |picture| (picture.to_string(), picture.svg()));
    for axis in ["x=0", "x=1", "x=760", "x=761", "y=0", "y=1171", "left out"] {
        assert!(text.contains(axis) && svg.contains(axis), "{axis}");
    }
    assert!(!svg.contains("x=3<") && text.lines().count() < 60, "{text}");
}

#[test]
fn a_color_and_an_area_can_be_chosen() {
    let text = drawn(CROSS, (9, 9), |all| all.color("north").unwrap().area(4, 7, 1, 9).unwrap().to_string());
    let expected = "\
color 1: north
      ┌─────┐
y=8   │ D>  │
      └─────┘
         ▲
      ┌─────┐
y=7   │ D>U │
      └─────┘
        x=4
";
    assert_eq!(text, expected);
    assert_eq!(
        drawn(CROSS, (9, 9), |all| all.color("1").unwrap().area(4, 7, 1, 2).unwrap().to_string()),
        text
    );
}

#[test]
fn a_wrong_choice_is_explained() {
    let color = drawn(CROSS, (2, 2), |picture| picture.color("nort").unwrap_err());
    assert!(color.has(Code::HostAccess) && color.to_string().contains("did you mean `north`?"), "{color}");
    let area = drawn(CROSS, (2, 2), |picture| picture.area(2, 0, u16::MAX, 1).unwrap_err());
    assert!(area.to_string().contains("the layout has 2 x 2 PEs from (0, 0)"), "{area}");
}

#[test]
fn names_stay_text_in_svg() {
    let svg = awkward().load().unwrap().picture().svg();
    assert!(svg.contains("&lt;/script&gt;&lt;!-- &amp; &#39;a&#39;  ]]&gt;"), "{svg}");
    assert!(!svg.contains("</script") && !svg.contains("<!--"));
}
