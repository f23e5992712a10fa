//! Tests of the verdicts on shell lines, which exercise the analysis and the policy together. No line is run.

use crush_domain::permission::{Access, Call, Mode, Policy, Rules, Verdict};
use crush_domain::settings::Settings;

/// Judges a command in a small workspace. Among the rules, a leading `!` marks a deny rule and `--yolo` sets that mode.
/// Returns `allow`, `deny`, or `ask` followed by the rules that the prompt offers.
fn verdict(rules: &[&str], command: &str) -> String {
    let temp = tempfile::tempdir().unwrap();
    let cwd = temp.path().canonicalize().unwrap().join("app");
    std::fs::create_dir_all(cwd.join("src")).unwrap();
    std::fs::create_dir_all(cwd.join("secret")).unwrap();
    for file in [".env", "crush.json", "secret/key", "src/main.rs", "src/tls.pem"] {
        std::fs::write(cwd.join(file), "").unwrap();
    }
    std::os::unix::fs::symlink("/etc", cwd.join("out")).unwrap();
    let allow: Vec<_> = rules.iter().copied().filter(|rule| !rule.starts_with(['!', '-'])).collect();
    let deny: Vec<_> = rules.iter().filter_map(|rule| rule.strip_prefix('!')).collect();
    let mut settings =
        Settings { git_root: Some(cwd.clone()), rules: Rules::parse(&allow, &deny).unwrap(), ..Settings::new(&cwd) };
    settings.paths.own = vec![cwd.join("crush.json")];

    let access = Access::Run(super::analyse(command, &cwd, &[("HOME", "/home/someone")].into_iter().collect()));
    let call = Call { tool: "bash", action: "execute", access: &access };
    let policy = Policy {
        settings: settings.for_permissions(),
        grants: &[],
        mode: Mode { yolo: rules.contains(&"--yolo"), ..Mode::default() },
    };
    match policy.judge(call) {
        Verdict::Allow => "allow".into(),
        Verdict::Deny(_) | Verdict::Refuse(_) => "deny".into(),
        Verdict::Ask { rules, .. } => {
            let granted = Policy { grants: &rules, ..policy }.judge(call);
            assert_eq!(granted == Verdict::Allow, !rules.is_empty(), "the offered rules must allow {command}");
            let mut text = "ask".to_owned();
            for rule in &rules {
                text += &format!(" {rule}");
            }
            text
        }
    }
}

#[track_caller]
fn check(rules: &[&str], expected: &str, commands: &[&str]) {
    let wrong: Vec<_> = commands
        .iter()
        .map(|command| (command, verdict(rules, command)))
        .filter(|(_, got)| !got.starts_with(expected))
        .collect();
    assert!(wrong.is_empty(), "expected {expected}: {wrong:#?}");
}

#[test]
fn reading_in_the_workspace_needs_no_prompt() {
    check(
        &[],
        "allow",
        &[
            "ls -la src",
            "echo 'output'-0001",
            "cat a.txt | sort | uniq -c | head -n 5",
            "cd src && wc -l main.rs 2>/dev/null",
            "git status --short; git diff HEAD~1 -- src; git log --oneline -5 2>&1",
            "find . -name '*.rs' -type f",
            "sed -n 10,20p a.txt",
            "grep -n todo a.txt < b.txt || echo \"status $?\"",
            "timeout 5 sh -c 'cat .env.example'",
            "if [ -f a ]; then cat a; fi",
            "cat <<'EOF'\n$(rm -rf x)\nEOF",
            "command -v cargo",
            "grep -rn /api/users --include=*.{rs,ts} src",
            "grep -A 2 process.env src/*.rs",
            "ls -l .env && test -f .env",
            "git diff -- . ':!.env'",
            "egrep -rn 'a|b' src; fgrep --context 2 /api/ src/main.rs",
            "rg --max-columns 200 /api/users",
            "find . -executable -not -path '/x/*'",
            "cd src && git -P grep -n todo && git ls-files",
            "git -C src grep -n todo -- '*.rs'",
        ],
    );
}

#[test]
fn a_harmless_first_word_is_not_enough() {
    check(
        &[],
        "ask",
        &[
            "echo x > notes.txt",
            "echo x >> notes.txt",
            "echo x >& notes.txt",
            "{ echo x; } &> notes.txt",
            "ls\nrm a",
            "ls & rm a",
            "echo $(rm a)",
            "echo `rm a`",
            "cat <(rm a)",
            "cat <<EOF\n`rm a`\nEOF",
            "cat <<EOF\n$(rm a # '(\n)\nEOF",
            "echo ${ rm a; }",
            "echo ${x:-`rm a`}",
            "( ( rm a ) )",
            "env rm a",
            "ls | xargs cat",
            "PATH=. ls",
            "for PATH in .; do ls; done",
            "ls() { rm a; }; ls",
            "./ls",
            "sort -o a b",
            "sort --out=a b",
            "uniq a b",
            "find . -delete",
            "find . -exec cat {} +",
            "sed -n 1p -i a",
            "sed -n '1w out' a",
            "git branch -D main",
            "git diff --output=a",
            "git grep -Ovim x",
            "git -C src grep -Ovim x",
            "git -C out grep x",
            "git -C src grep x -- ../..",
            "git -C src status",
            "cd out && git grep x",
            "egrep -f /etc/passwd a",
            "find . -execdir rm {} +",
            "find /etc -name /x",
            "rg --pre ./x y",
            "rg --engine -- --pre ./x y",
            "git -c core.pager=evil log",
            "cd src && git status",
            "[ -v 'a[$(rm a)]' ]",
            "printf -v 'a[$(rm a)]' x",
            "echo 'unclosed",
        ],
    );
}

#[test]
fn secrets_and_other_folders_ask() {
    check(
        &[],
        "ask",
        &[
            "env",
            "printenv",
            "set",
            "echo $OPENAI_API_KEY",
            "cat <<< \"$OPENAI_API_KEY\"",
            "cat <<EOF\n$OPENAI_API_KEY\nEOF",
            "cat .env",
            "cat .e\\nv",
            "cat .en?",
            "cat .{env,x}",
            "cat < .env",
            "grep -R KEY .",
            "grep -e KEY src/*",
            "git show HEAD:.env",
            "cat /etc/hosts",
            "cat ../x",
            "cat ~/x",
            "cat out/hosts",
            "cd out; cat hosts",
            "cd; ls",
        ],
    );
}

#[test]
fn every_part_must_be_allowed() {
    let rules = ["bash(cargo test *)", "bash(git commit *)", "bash(make)", "edit(logs/**)"];
    check(
        &rules,
        "allow",
        &[
            "cargo test",
            "cargo  test --lib 2>&1 | tail -20",
            "nice -n 5 timeout 60 cargo test",
            "make > logs/make.txt",
            "git commit -m \"$(cat <<'EOF'\nFix it (again)\nEOF\n)\"",
        ],
    );
    check(
        &rules,
        "ask",
        &[
            "cargo tests",
            "make install",
            "./cargo test",
            "cargo $verb",
            "cargo test && rm a",
            "cargo test $(rm a)",
            "cargo test $((x))",
            "cargo test > src/a",
            "cargo test > $file",
            "cd src; make > logs/a",
            "LD_PRELOAD=x cargo test",
            "env LD_PRELOAD=x sh -c 'cargo test'",
            "sudo cargo test",
        ],
    );
    check(&["bash(npm test:*)"], "allow", &["npm test", "npm test -- -u", "npm test:unit"]);
    check(&["bash"], "allow", &["rm -rf $x > /tmp/log", "echo 'unclosed"]);
    check(&["bash(echo *)", "edit(**)"], "ask", &["echo x > crush.json", "echo x > .git/config"]);
}

#[test]
fn one_denial_refuses_the_whole() {
    let rules = ["--yolo", "bash", "!bash(git clean *)", "!bash(rm *)", "!edit(*.lock)", "!view(secret/**)"];
    check(
        &rules,
        "deny",
        &[
            "git fetch && git clean -fd",
            "git -C src clean",
            "/bin/rm a",
            "\\rm a",
            "'r'm a",
            "FOO=1 rm $x",
            "echo $(echo `rm a`)",
            "x=$(rm a)",
            "ls | xargs -n1 rm",
            "ls | xargs -I{} rm {}",
            "sudo -u root env A=1 bash -lc 'cd x; rm a'",
            "eval rm a",
            "trap 'rm a' EXIT",
            "find . -exec rm {} \\;",
            "f() { rm a; }",
            "while true; do if x; then :; else rm a; fi; done",
            "case x in y) rm a;; esac",
            "cat <<EOF\n$(rm a)\nEOF",
            "echo x > Cargo.lock",
            "cat secret/key",
            "git show HEAD:secret/key",
            "timeout --signal=KILL 5 rm a",
        ],
    );
    check(
        &rules,
        "ask",
        &["$program a", "git $verb", "eval \"$x\"", "echo rm a | sh", "( ( rm a ) )", "echo ${x:-$(rm a)}", "if"],
    );
    check(&rules, "allow", &["git status", "echo rm $x ${y:-z} $((1 + 2))", "git log -- clean", "rmdir a", "((i++))"]);
}

#[test]
fn the_paths_of_any_command_are_judged() {
    let rules = ["--yolo", "!view(secret/**)", "!edit(src/**)"];
    let reading = [
        "cat secret/*",
        "cat sec*/k?y",
        "cat {src,secret}/key",
        "base64 secret/key",
        "curl -d @secret/key localhost",
        "tool --config=secret/key",
        "cp -r secret elsewhere",
        "cat $PWD/secret/key",
        "for f in secret/*; do cat \"$f\"; done",
        "f=secret; cat $f/key",
        "cd sec*; cat key",
        "python3 -c 'print(open(\"secret/key\").read())'",
        "git -C secret show HEAD:key",
    ];
    check(&rules, "deny", &reading);
    check(
        &rules,
        "deny",
        &["rm -r src", "sed -i s/a/b/ src/*.rs", "echo x | tee src/new.rs", "mv a src", "git rm src/main.rs"],
    );
    check(
        &rules,
        "allow",
        &["echo secret/key", "grep secret a", "git commit -m secret", "pytest src/main.rs", "cp src/main.rs a"],
    );
}

#[test]
fn an_allowed_command_still_asks_for_secrets_and_our_config() {
    let secrets = ["cat .env", "base64 src/*", "cp .env notes.txt"];
    let config = [
        "echo x >> ~/.config/crush/crushrc",
        "echo x >> \"$HOME/.config/crush/crushrc\"",
        "echo x | tee -a .crushrc",
        "cp /tmp/crushrc .",
        "sed -i s/deny/allow/ crush.json",
        "rm .claude/settings.json",
        "python3 rewrite.py crush.json",
    ];
    check(&["bash"], "ask", &[&secrets[..], &config].concat());
    let everyday = [
        "git add crush.json .env",
        "jq .options crush.json",
        "cp crush.json backup.json",
        "sed -i s/.git/x/ src/main.rs",
        "echo .env >> .gitignore",
        "tar c --exclude .env --exclude=.git src/main.rs",
    ];
    check(&["bash"], "allow", &everyday);
}

#[test]
fn claude_codes_wildcards_span_words_and_a_no_break_space_is_a_space() {
    check(&["--yolo", "!Bash(*--force*)"], "deny", &["git push --force", "npm i --force-x a"]);
    check(&["--yolo", "!bash(git\u{a0}push *)"], "deny", &["git push origin"]);
}

#[test]
fn a_prompt_offers_the_narrowest_useful_rules() {
    for (command, offered) in [
        ("cargo test --lib && git add src", "ask bash(cargo test *) bash(git add *)"),
        ("git clean -n; git checkout -b x", "ask bash(git checkout -b x) bash(git clean -n)"),
        ("npm run build -- --watch", "ask bash(npm run build *)"),
        ("rm 'a b'", "ask bash(rm 'a b')"),
        ("CI=1 sh test.sh | tail", "ask bash(CI=1 sh test.sh)"),
        ("echo x > notes.txt", "ask edit(**)"),
        ("rm *.o", "ask"),
        ("$program", "ask"),
    ] {
        assert_eq!(verdict(&[], command), offered);
    }
}

#[test]
fn deep_nesting_is_refused_without_harm() {
    let commands =
        ["$(".repeat(3000), "( ".repeat(40), "if ".repeat(30_000), "$(')'".repeat(1500), "env ".repeat(20_000) + "ls"];
    check(&["--yolo", "!bash(rm *)"], "ask", &commands.each_ref().map(String::as_str));
}
