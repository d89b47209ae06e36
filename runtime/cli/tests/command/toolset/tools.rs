//! The commands, called one by one.

use super::Shell;

const KERNEL: &str = "xp v[n=2]; sp f[n=1]; struct pair { xp a; xp b; }; struct pair p;
xp column[1] address(0x7c46);
v[0] <- v[0] + 100;";

/// Three columns and two rows, built as `a.obj`.
fn built(layout: &str, kernel: &str) -> Shell {
    let shell = Shell::new(&[("a.paint", layout), ("k.w", kernel)]);
    let built = shell
        .ok("paint arch=sdr source=a.paint lib=absent image=a.obj map=a.map set W=3 set=H=2 set=WORD=text \
         verbose toolflag w 'some tuning' threads=8");
    assert_eq!(built, "");
    shell
}

fn grid() -> Shell {
    built("code(rect(4 1 W H) 'k)", KERNEL)
}

fn words(values: &[u16]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

#[test]
fn the_map_names_every_dimension() {
    let without_addresses = "sed -E 's/\\( [0-9]+/(/' a.map";
    assert_eq!(
        grid().ok(without_addresses),
        "column [ y<2 x<3 n0<1 ] ( 4 1 )\nf [ y<2 x<3 n<1 _word<2 ] ( 4 1 )\n\
         p [ y<2 x<3 _word<2 ] ( 4 1 )\nv [ y<2 x<3 n<2 ] ( 4 1 )\n"
    );
    let named = built("name(code(rect(0 0 W H 'i 'j) 'k) 'all)", "xp v;");
    assert_eq!(named.ok(without_addresses), "all.v [ j<2 i<3 ] ( 0 0 )\n");
}

#[test]
fn orders_permute_and_the_steps_need_no_sources() {
    let shell = grid();
    shell.write("v.bin", words(&[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]));
    shell.ok("rm a.paint k.w; milink image=a.obj out=a.img; weight image=a.img out=a.img
        miset image=a.img out=a.img map=a.map symbol=v order='n, x, y' data=v.bin
        mielf image=a.img elf=a.elf; simfabric elf=a.elf core=a.elf-core cycles=100; elfmi elf=a.elf-core image=a.core
        miget image=a.img map=a.map symbol=v order='n x y _word' data=same.bin
        miget image=a.core map=a.map symbol=v data=after.bin");
    assert_eq!(shell.read("same.bin"), shell.read("v.bin"));
    assert_eq!(shell.read("after.bin"), words(&[100, 6, 102, 8, 104, 10, 101, 7, 103, 9, 105, 11]));
    assert_eq!(shell.ok("miget image=a.core symbol=column order='x y' decimal"), "4 4\n5 5\n6 6\n");
}

#[test]
fn text_holds_whole_values_unless_words_are_named() {
    let shell = grid();
    shell.ok("echo 1.5 2 2 2 2 -2 | miset image=a.obj symbol=f order='y x' text");
    let get = |order: &str| shell.ok(&format!("miget image=a.obj symbol=f order='{order}' decimal | xargs"));
    assert_eq!(
        get("x y").split(' ').map(|value| value.trim().parse().unwrap()).collect::<Vec<f32>>(),
        [1.5, 2., 2., 2., 2., -2.]
    );
    assert_eq!(get("_word y x"), "0 0 0 0 0 0 16320 16384 16384 16384 16384 49152\n");
}

#[test]
fn a_wrong_request_changes_nothing() {
    let shell = grid();
    let before = shell.read("a.obj");
    shell.write("short.bin", [0; 22]);
    for (words, why) in [
        ("symbol=v", "has 22 bytes"),
        ("symbol=w", "no variable `w`"),
        ("symbol=v order='y n'", "`x`, of size 3, is left out"),
        ("symbol=v order='y x m'", "no dimension `m`"),
        ("symbol=v order='y x x n'", "named twice"),
        ("symbol=v ordre=n", "did you mean `order`?"),
        ("", "`symbol=` is missing"),
    ] {
        shell.fails(&format!("miset image=a.obj out=a.obj data=short.bin {words}"), why);
    }
    assert_eq!(shell.read("a.obj"), before);
}

#[test]
fn damaged_and_newer_images_are_refused_by_name() {
    let shell = grid();
    let image = shell.read("a.obj");
    let changed = |at: usize| [&image[..at], &[image[at] + 1], &image[at + 1..]].concat();
    for (bytes, why) in [
        (changed(100), "`b.img` is damaged"),
        (image[..image.len() - 1].to_vec(), "`b.img` is damaged"),
        (changed(8), "`b.img` has format version 2, which is newer"),
        (Vec::new(), "`b.img` is not an image"),
    ] {
        shell.write("b.img", bytes);
        shell.fails("simfabric elf=b.img core=b.core", why);
    }
    shell.ok("test ! -e b.core");
}

#[test]
fn a_hang_or_the_limit_still_gives_a_core() {
    for (ending, why) in [("xp got = rx[];", "deadlock"), ("while (seen) { seen <- 7; }", "limit of")] {
        let shell = built(
            "code(tile() 'k [rx:color()])",
            &format!("xp socket rx; xp seen; seen <- 7; {{ {ending} }}"),
        );
        shell.ok("simfabric elf=a.obj core=a.core log=a.log cycles=500");
        assert!(shell.ok("cat a.log").contains(why));
        assert_eq!(shell.ok("miget image=a.core symbol=seen decimal"), "7\n");
    }
}

#[test]
fn a_page_plays_the_run_and_leaves_the_core_as_it_is() {
    let shell = grid();
    shell.write("v.bin", words(&[7; 12]));
    shell.ok("miset image=a.obj symbol=v data=v.bin; simfabric elf=a.obj core=plain.core
        simfabric elf=a.obj core=watched.core html=a.html; cmp plain.core watched.core");
    let page = String::from_utf8(shell.read("a.html")).unwrap();
    assert!(page.contains(r#""outcome":"finished""#) && page.contains(r#""film":{"#));
    shell.fails("simfabric elf=a.obj core=b.core html=absent/a.html", "cannot write `absent/a.html`");
    shell.ok("test ! -e b.core");
}

#[test]
fn paint_describes_the_program() {
    let shell = built("union(name(code(tile() 'k) 'a) paint(rect(1 0 W-1 H) color(5) [L>R]))", "xp v;");
    let shown = shell.ok("paint source=a.paint set W=3 set H=2 note=n entrymap=e ps=p regiondump=r listing=l; cat n e r p; head -1 l");
    insta::assert_snapshot!(shown);
}

#[test]
fn fcmp_measures_against_the_largest_reference() {
    let shell = Shell::new(&[]);
    let singles = |values: &[f32]| values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>();
    shell.write("b", singles(&[1000.0, 0.0]));
    let compare = "fcmp a=a b=b aformat=sp bformat=sp report=1";
    shell.write("a", singles(&[1000.0, 0.009]));
    shell.ok(compare);
    for (values, why) in [
        (&[1000.0, 0.011][..], "index 1: 0.01"),
        (&[1000.0, f32::NAN], "NaN at index 1"),
        (&[f32::INFINITY, 0.0], "differs"),
        (&[1000.0], "has 1 values"),
    ] {
        shell.write("a", singles(values));
        shell.fails(compare, why);
    }
    shell.write("a", [1001f64.to_le_bytes(), 0f64.to_le_bytes()].concat());
    shell.ok("fcmp a=a b=b aformat=dp limit=0.01");
}

#[test]
fn a_core_keeps_what_the_run_left_in_registers() {
    let kernel = "u16 timer[1] address(0x7b30); u16 control[1] address(0x7b34); xp route[1] address(0x7c05);
        xp n; control[0] <- 4; route[0] <- 0x8002; while (n < 50) { n <- n + 1; }";
    let shell = built("code(tile() 'k)", kernel);
    shell.ok("simfabric elf=a.obj core=a.core");
    let get = |name: &str| {
        shell.ok(&format!("miget image=a.core symbol={name} decimal")).trim().parse::<i32>().unwrap()
    };
    assert_eq!((get("control"), get("route") as u16), (4, 0x8002));
    assert!(get("timer") >= 50);
}
