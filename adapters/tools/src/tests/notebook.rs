//! Tests of viewing and editing Jupyter notebooks.

use super::*;

fn notebook(code: &[&str]) -> String {
    let outputs = json!([
        {"output_type": "stream", "text": ["10%\r100%\n"]},
        {"output_type": "display_data", "data": {"image/png": "iVBORw0KGgo", "text/plain": ["<Figure>"]}},
        {"output_type": "error", "ename": "E", "evalue": "v", "traceback": ["\u{1b}[31mE\u{1b}[0m: v"]},
    ]);
    let cells = json!([
        {"cell_type": "markdown", "source": "# Title"},
        {"cell_type": "code", "outputs": outputs, "source": code},
        {"cell_type": "code", "outputs": [], "source": ["x = 1"]},
    ]);
    format!("{:#}\n", json!({"cells": cells, "nbformat": 4}))
}

fn edit(old: &str, new: &str) -> Value {
    json!({"file_path": "a.ipynb", "old_string": old, "new_string": new})
}

#[test]
fn a_notebook_is_shown_as_cells_and_text_outputs() {
    let mut project = Project::new();
    project.write_file("a.ipynb", notebook(&["x = 1\n", "print(\"a\")"]));
    let text = project.text("view", json!({"file_path": "a.ipynb"}));
    let expected = "1|[cell 1: markdown]\n2|# Title\n3|[cell 2: code]\n4|x = 1\n5|print(\"a\")\n6|[output]\n7|100%\n\
        8|[output; image/png is not shown]\n9|<Figure>\n10|[output]\n11|E: v\n12|[cell 3: code]\n13|x = 1\nThe file is JSON";
    assert!(text.starts_with(expected), "{text}");
    project.write_file("a.ipynb", "{\"cells\": [");
    assert_eq!(project.text("view", json!({"file_path": "a.ipynb"})), "1|{\"cells\": [");
}

#[test]
fn an_edit_takes_a_cell_as_it_is_shown_and_keeps_the_json_valid() {
    let mut project = Project::new();
    project.write_file("a.ipynb", notebook(&["x = 1\n", "print(\"a\")"]));
    project.text("view", json!({"file_path": "a.ipynb"}));
    project.assert_refused("edit", edit("x = 1", "y"), "2 places (line 4, 13)");
    project.text("edit", edit("1\nprint(\"a\")", "2\nprint(\"b\\n\")\nx"));
    let edited = notebook(&["x = 2\n", "print(\"b\\n\")\n", "x"]);
    assert_eq!(project.read_file("a.ipynb"), edited.as_bytes());

    project.assert_refused("edit", edit("<Figure>", "\""), "would damage it");
    project.assert_refused("write", json!({"file_path": "a.ipynb", "content": "x = 1"}), "would damage it");
    project.text("edit", edit("\"markdown\"", "\"raw\""));
    assert_eq!(project.read_file("a.ipynb"), edited.replace("markdown", "raw").as_bytes());
}
