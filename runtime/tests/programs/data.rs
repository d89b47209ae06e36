//! Data files, as people really save them.

use std::fs;
use std::io;

use tempfile::TempDir;
use tungsten::data::replace_file;
use tungsten::{Code, Sim};

use crate::support::design;

/// Two PEs in a column, with three values of each type.
fn sim() -> Sim {
    let kernel = "xp whole[n=3]; sp real[n=3]; hp half[n=3]; u64 wide[n=3]; u5 narrow[n=3];";
    design("code(rect(0 0 1 2) 'k [])", &[("k.w", kernel)]).load().unwrap()
}

/// The values of `symbol` after loading `contents` as the file `name`, or the error's text.
fn load(symbol: &str, name: &str, contents: impl AsRef<[u8]>) -> Result<Vec<f64>, String> {
    let (folder, mut sim) = (TempDir::new().unwrap(), sim());
    fs::write(folder.path().join(name), contents).unwrap();
    match sim.load_file(symbol, folder.path().join(name)) {
        Ok(()) => Ok(sim.read_data(symbol).unwrap().values().map(|value| value.to_f64()).collect()),
        Err(error) => {
            assert!(error.has(Code::DataFile) && error.to_string().contains(name), "{error}");
            Err(error.to_string())
        }
    }
}

#[track_caller]
fn refused(result: Result<Vec<f64>, String>, why: &str) {
    let message = result.expect_err(why);
    assert!(message.contains(why), "`{why}` is not in\n{message}");
}

const REALS: [f64; 6] = [1.0, -2.5, 3.0, 0.25, 5.0, 600.0];

#[test]
fn text_reads_the_same_however_it_was_saved() {
    for text in [
        "1 -2.5 3\n0.25 5 600\n",
        "1,-2.5,3\r\n0.25,5,600",
        "1\r-2.5\r3\r.25\r+5\r6e2\r",
        "\u{feff}1;-2.5;3;\n\n;;\n0.25;5;600;\n",
        "1\t-2,5\t3\n0,25\t5\t600\n",
        "sep=;\nSensor readings 2027\nfirst;second;third\n1;-2,5;3\n0,25;5;600\n",
        "\"1\",\"-2,5\",\"3\"\n\"0,25\",\"5\",\"600\"\n",
        "# made by hand\n1\u{a0}\u{2212}2.5\u{a0}3 # the first PE\n0.25, 5, 0x258\n",
        "[[1.0, -2.5, 3.0],\n [0.25, 5.0, 600.0]]",
    ] {
        assert_eq!(load("real", "données du jour.CSV", text).unwrap(), REALS, "{text:?}");
    }
    let utf16 = "\u{feff}1 -2.5 3 0.25 5 600".encode_utf16().flat_map(u16::to_le_bytes);
    assert_eq!(load("half", "a.txt", utf16.collect::<Vec<_>>()).unwrap(), REALS);
    assert_eq!(
        load("whole", "a.txt", "1.000000e+00 -32768 32767.0 0 0 0").unwrap()[..3],
        [1.0, -32768.0, 32767.0]
    );
}

#[test]
fn text_that_does_not_fit_names_the_place_and_the_cause() {
    for (symbol, text, why) in [
        ("whole", "1 2 3\r\n4 32768 6", "line 2: 32768 does not fit"),
        ("whole", "1 2.5 3 4 5 6", "2.5 is not a whole number"),
        ("whole", "nan 2 3 4 5 6", "nan is not a whole number"),
        ("wide", "1 2 3 4 5 -6", "from 0 to 18446744073709551615"),
        ("narrow", "1 2 3 4 5 32", "from 0 to 31"),
        ("half", "1 2 3 4 5 7e4", "up to 65504"),
        ("real", "1 2 3 4 5 1e999", "1e999 does not fit"),
        ("real", "1O 2 3 4 5 6", "line 1: `1O` is not a number"),
        ("real", "1 2 3\nN/A 5 6", "line 2: `N/A` is not a number"),
        ("real", "1;2;3\n4;5;6,000", "decimal mark or a thousands separator"),
        ("real", "1,5;2;-3\n4.000;5;6,25", "line 2: the point in `4.000` may be"),
        ("real", "1.250;2;3\n4;5;6,25", "line 1: the point in `1.250` may be"),
        ("real", "1,,3\n4,5,6", "a value is missing here"),
        ("real", ",2,3\n4,5,6", "a value is missing here"),
        ("real", "#DIV/0!,2,3\n4,5,6", "line 1: `#DIV/0!` is not a number"),
        ("real", "NA\n2\n3\n4\n5\n6", "line 1: `NA` is not a number"),
        ("real", "1 2 3 4 5", "has 5 numbers, but `real` has the shape [y=2, x=1, n=3]"),
        ("real", "1 4\n2 5\n3 6", "looks transposed"),
        ("real", "", "has 0 numbers"),
    ] {
        refused(load(symbol, "a.txt", text), why);
    }
}

fn npy(descr: &str, fortran_order: &str, shape: &str, body: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': {fortran_order}, 'shape': ({shape}), }}\n");
    let length = (header.len() as u16).to_le_bytes();
    b"\x93NUMPY\x01\x00".iter().chain(&length).copied().chain(header.bytes()).chain(body).collect()
}

#[test]
fn numpy_arrays_of_any_order_and_type_are_converted() {
    let doubles = |values: [f64; 6]| values.into_iter().flat_map(f64::to_le_bytes);
    let by_column = [0, 3, 1, 4, 2, 5].map(|index| REALS[index]);
    for file in [
        npy("<f8", "False", "2, 1, 3", doubles(REALS)),
        npy("<f8", "False", "6,", doubles(REALS)),
        npy("<f8", "True", "2, 3", doubles(by_column)),
        npy(">f4", "False", "2, 3", REALS.into_iter().flat_map(|real| (real as f32).to_be_bytes())),
    ] {
        assert_eq!(load("real", "a.npy", file).unwrap(), REALS);
    }
    let longs = |last: i64| {
        npy(">i8", "False", "2, 3", [-1, 0, 1, 2, 3, last].into_iter().flat_map(i64::to_be_bytes))
    };
    assert_eq!(load("whole", "a.npy", longs(-9)).unwrap(), [-1.0, 0.0, 1.0, 2.0, 3.0, -9.0]);
    refused(load("whole", "a.npy", longs(40_000)), "40000, at [1, 2]");
    refused(
        load("real", "a.npy", npy("<f8", "False", "3, 2", doubles(REALS))),
        "the shape [3, 2], but `real` has the shape [y=2, x=1, n=3]",
    );
    refused(load("real", "a.npy", npy("<f8", "False", "2, 3", [0; 40])), "is damaged");
    refused(load("real", "a.npy", npy("<c8", "False", "2, 3", [0; 48])), "not plain numbers");
    refused(load("real", "a.npy", npy("<f8", "False", "9999999999, 9999999999", [])), "impossibly large");
    refused(load("real", "a.npy", "1 2 3 4 5 6"), "is not a NumPy array");
}

#[test]
fn raw_files_must_have_exactly_the_right_size() {
    refused(load("real", "a.bin", [0; 48]), "those take 24 bytes");
    refused(load("narrow", "a.bin", [32; 12]), "does not fit in `u5`");
    refused(load("real", "a.dat", [0; 24]), "does not say what format");
}

#[test]
fn every_type_comes_back_from_every_format() {
    let (folder, mut sim) = (TempDir::new().unwrap(), sim());
    for (symbol, text) in [
        ("whole", "-32768 -1 0\n1 2 32767\n"),
        ("real", "0.1 -0.0 1e-45\n3.4028235e+38 inf NaN\n"),
        ("half", "0.5 -2.0 65504.0\n5.9604645e-8 -inf 0.0\n"),
        ("wide", "0 1 18446744073709551615\n9007199254740993 4 5\n"),
    ] {
        let path = |extension| folder.path().join(symbol).with_extension(extension);
        fs::write(path("txt"), text).unwrap();
        sim.load_file(symbol, path("txt")).unwrap();
        for extension in ["npy", "bin", "csv", "tsv", "txt"] {
            sim.save_file(symbol, path(extension)).unwrap();
            sim.reset();
            sim.load_file(symbol, path(extension)).unwrap();
        }
        assert_eq!(fs::read_to_string(path("txt")).unwrap(), text);
    }
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("result.txt");
    fs::write(&path, "old").unwrap();
    let error =
        replace_file(&path, |file| file.write_all(&[0; 1 << 20]).and(Err(io::ErrorKind::StorageFull.into())));
    assert!(error.unwrap_err().to_string().contains("result.txt"));
    assert_eq!(
        (fs::read_to_string(&path).unwrap().as_str(), fs::read_dir(&folder).unwrap().count()),
        ("old", 1)
    );
}
