//! `mielf` and `cs-readelf`.

use super::Shell;

fn built(layout: &str, kernel: &str) -> Shell {
    let shell = Shell::new(&[("a.paint", layout), ("k.w", kernel), ("other.w", "xp z = 3;")]);
    shell.ok("paint source=a.paint image=a.img map=a.map");
    shell
}

fn number(bytes: &[u8]) -> usize {
    bytes.iter().rev().fold(0, |sum, &byte| sum << 8 | usize::from(byte))
}

/// The bytes of each segment of one type, found as the ELF standard says.
fn segments(elf: &[u8], kind: usize) -> Vec<&[u8]> {
    let count = match number(&elf[56..58]) {
        0xffff => number(&elf[number(&elf[40..48]) + 44..][..4]),
        count => count,
    };
    let headers = elf[number(&elf[32..40])..].chunks(number(&elf[54..56])).take(count);
    let wanted = headers.filter(|header| number(&header[..4]) == kind);
    wanted.map(|header| &elf[number(&header[8..16])..][..number(&header[32..40])]).collect()
}

#[test]
fn loads_cover_the_rectangles_that_start_alike() {
    let shell = built("union(code(rect(1 0 3 2) 'k) code(tile(1 2) 'other) tile(4 2))", "xp v = 7;");
    let shown = "cs-readelf --fs --rect a.elf | cut -d' ' -f1-3";
    assert_eq!(
        shell.ok(&format!("mielf image=a.img elf=a.elf; {shown}")),
        "fabric is 5x3\nBlock\t#2 3x2 @(1,0)\nBlock\t#3 1x1 @(1,2)\n"
    );
    shell.ok("echo 1 1 2 5 5 2 | miset image=a.img symbol=v decimal");
    assert_eq!(
        shell.ok(&format!("mielf image=a.img elf=a.elf w=762 h=1172; {shown}")),
        "fabric is 762x1172\nBlock\t#2 2x1 @(1,0)\nBlock\t#3 1x2 @(3,0)\nBlock\t#4 2x1 @(1,1)\n\
         Block\t#5 1x1 @(1,2)\n"
    );
    let elf = shell.read("a.elf");
    let loads = segments(&elf, 1);
    assert_eq!(loads.iter().map(|load| number(&load[..2])).collect::<Vec<_>>(), [1, 2, 5, 3]);
    let first = format!("+0x0 (+0x0w) {} bytes ({} words)", loads[0].len(), loads[0].len() / 2);
    assert!(shell.ok("cs-readelf a.elf").lines().nth(1).unwrap().ends_with(&first));
    assert_eq!([24, 28].map(|at| number(&segments(&elf, 4)[0][at..][..4])), [762, 1172]);
}

#[test]
fn a_checkerboard_has_more_loads_than_the_header_can_count_and_stores_two() {
    let shell = built("code(rect(0 0 260 260) 'k)", "xp v;");
    let squares = (0..260 * 260).flat_map(|at| [((at + at / 260) % 2) as u8, 0]);
    shell.write("v.bin", squares.collect::<Vec<_>>());
    let count = "miset image=a.img symbol=v data=v.bin; mielf image=a.img elf=a.elf; cs-readelf a.elf | grep -c Block";
    assert_eq!(shell.ok(count), "67600\n");
    let elf = shell.read("a.elf");
    let mut places: Vec<_> = segments(&elf, 1).iter().map(|load| load.as_ptr()).collect();
    assert_eq!(places.len(), 67600);
    places.sort_unstable();
    places.dedup();
    assert_eq!(places.len(), 2);
}

#[test]
fn the_image_inside_is_whole_and_runs() {
    let shell = built("code(tile() 'k)", "xp v; v <- v + 100;");
    let output =
        shell.ok("paint source=a.paint image=a.img arch=fyn; echo 7 | miset image=a.img symbol=v decimal
        mielf image=a.img elf=a.elf; mielf image=a.elf elf=b.elf; cmp a.elf b.elf
        elfmi elf=a.elf image=b.img; cmp a.img b.img
        tungsten run a.elf --save v=v.txt > log; cat v.txt; cs-readelf a.elf --arch");
    assert!(output.starts_with("107\nWSE-2\n") && output.contains("not the vendor's"), "{output}");
}

#[test]
fn mistakes_and_other_files_are_refused() {
    let shell = built("code(rect(0 0 3 2) 'k)", "xp v;");
    shell.fails("mielf image=a.img elf=a.elf w=2 h=3", "3 x 2 PEs, which do not fit a fabric of 2 x 3");
    shell.fails("mielf image=a.img elf=a.elf w=wide", "`w=wide`");
    shell.fails("cs-readelf a.img", "`a.img` is not an ELF file");
    shell.ok("mielf image=a.img elf=a.elf");
    shell.fails("cs-readelf --rcet a.elf", "did you mean `--rect`?");
    shell.fails("cs-readelf a.elf a.elf", "reads one file");
    let elf = shell.read("a.elf");
    for (length, why) in [(100, "`mielf` did not write"), (300, "damaged"), (elf.len() - 1, "cut short")] {
        shell.write("b.elf", &elf[..length]);
        shell.fails("simfabric elf=b.elf", why);
        shell.fails("cs-readelf b.elf", why);
    }
    shell.write("b.elf", [&elf[..64], &[0; 400]].concat());
    shell.fails("tungsten run b.elf", "`b.elf` is an ELF file that tungsten's `mielf` did not write");
}
