//! Random expressions that are well typed, though they may fail.

use fastrand::Rng;

/// For each type: its letter, its leaves, and the forms that make one. `$s` in a form stands for a string, and so on.
/// Entries are separated by ` ; `. The letter `x` is for what is read from the object, whose type is not known.
/// `[$s][0]` hides a constant, since Kubernetes refuses a conversion of one that is sure to fail.
const GRAMMAR: [(char, &str, &str); 11] = [
    (
        'b',
        "true ; false ; has(object.spec.paused) ; has(object.metadata.labels.team)",
        "!$b ; $b && $b ; $b || $b ; $i < $i ; $i >= $d ; $s <= $s ; $s == $s ; $x == $x ; $x != $i ; $l == $l ; \
         $m == $x ; $x > $x ; $s in $l ; $s in $m ; $s in $x ; $s.contains($s) ; $s.startsWith($s) ; $s.endsWith($s) ; \
         $s.matches($r) ; $l.all(e, e != $s) ; $n.exists(e, 6 / e == $i) ; $n.exists_one(e, e > $i) ; \
         $m.all(k, v, k < v || $b) ; $o.hasValue() ; has($x.name) ; $n.isSorted() ; sets.contains($l, $l) ; \
         sets.intersects($n, $n) ; $q.isLessThan($q) ; $q == quantity('1') ; isQuantity($s) ; isSemver($s) ; isSemver($s, true) ; \
         isURL($s) ; isIP($s) ; isCIDR($s) ; format.qualifiedName().validate($s).hasValue() ; type($x) == type($x)",
    ),
    (
        'i',
        "0 ; 1 ; 2 ; 3 ; -1 ; 80 ; 9223372036854775807",
        "$i + $i ; $i - $i ; $i * $i ; $i / $i ; $i % $i ; -$i ; $b ? $i : $i ; size($s) ; $l.size() ; size($x) ; \
         int([$s][0]) ; int([$d][0]) ; int([$x][0]) ; $s.indexOf($s) ; $s.indexOf($s, $i) ; $s.lastIndexOf($s) ; $s.lastIndexOf($s, $i) ; \
         $n.sum() ; $n.max() ; $n[$i] ; $l.indexOf($s) ; $q.compareTo($q) ; sign($q)",
    ),
    (
        'd',
        "0.5 ; -2.25 ; 3.0 ; 1234567.0 ; 0.00001",
        "$d + $d ; $d * $d ; double($i)",
    ),
    (
        's',
        "'' ; 'a' ; 'ab' ; 'team' ; 'a,b,,a' ; ' É é ' ; '12' ; '1.5Gi' ; 'v1.2' ; '1.2.3-a' ; '192.0.2.1' ; '/24' ; \
         'https://example.com:1/a b?c=d' ; string(object.spec.template.spec.containers[0].image)",
        "$s + $s ; $s.lowerAscii() ; $s.upperAscii() ; $s.trim() ; $s.charAt($i) ; $s.substring($i) ; \
         $s.substring($i, $i) ; $s.replace($s, $s) ; $s.replace($s, $s, $i) ; $l.join($s) ; $s.find($r) ; string($i) ; \
         string($d) ; string([$x][0]) ; $o.orValue($s) ; $l[$i] ; $m[$s] ; $l.min() ; strings.quote($s) ; \
         '%s|%d'.format([[$x][0], $i]) ; '%s %s'.format([[$l][0], [$m][0]]) ; '%.2f %x'.format([$d, $i]) ; url($s).getHost() ; \
         url($s).getEscapedPath()",
    ),
    (
        'l',
        "['a'] ; ['b', 'a', ''] ; ['team', 'a']",
        "[$s, $s] ; $l + $l ; $s.split($s) ; $s.split($s, $i) ; $s.findAll($r) ; $s.findAll($r, $i) ; \
         $l.filter(e, e < $s) ; $l.map(e, e + $s) ; $n.map(e, e > $i, string(e)) ; [?$o, $s] ; \
         $l.transformList(i, e, string(i) + e)",
    ),
    (
        'n',
        "[1] ; [3, 0, 2] ; [1, 1, 2]",
        "[$i, $i] ; $n + $n ; $n.filter(e, e != $i) ; $l.map(e, size(e))",
    ),
    (
        'm',
        "{'a': 'b'} ; {'app': 'shop'} ; {'a': '', 'team': 'x'}",
        "{$s: $s} ; {?'a': $o, 'z': $s} ; $m.transformMap(k, v, k + v + $s)",
    ),
    (
        'o',
        "optional.of('a') ; {'a': 'b'}.?c",
        "$m[?$s] ; $l[?$i] ; $l.first() ; $l.last() ; $o.or($o) ; $o.optMap(e, e + $s) ; optional.ofNonZeroValue($s)",
    ),
    (
        'q',
        "quantity('1') ; quantity('250m') ; quantity('1Gi') ; quantity('-1e3')",
        "quantity($s) ; $q.add($q) ; $q.sub(7)",
    ),
    (
        'r',
        r"'' ; 'a' ; '.' ; r'\w' ; r'\W' ; r'\d' ; r'\s' ; '[^a-c]' ; r'[\d,.-]' ; r'\pL' ; '[[:upper:]]' ; '^' ; '$' ; r'\b' ; r'\.' ; '{'",
        "$r + $r ; $r + '|' + $r ; '(' + $r + ')+' ; '(?:' + $r + '){1,2}?' ; '(?i:' + $r + ')' ; '(' + $r + ')?'",
    ),
    (
        'x',
        "object.kind ; object.spec.replicas ; object.metadata.labels ; object.spec.selector.matchLabels ; oldObject ; \
         object.spec.template.spec.containers[1] ; object.spec.template.spec.containers[0].args",
        "dyn($s) ; dyn($i) ; dyn($d) ; dyn($l) ; dyn($m) ; dyn($b) ; $x.name ; $x[$i] ; $x.?team.orValue($x) ; \
         $x[?$s].orValue($x) ; $x.orValue($x) ; $x + $x",
    ),
];

pub fn expression(random: &mut Rng) -> String {
    let letter = random.choice("bbbissslnmdx".chars().collect::<Vec<_>>());
    generate(letter.expect("a letter"), 3, random)
}

fn generate(letter: char, depth: u32, random: &mut Rng) -> String {
    let (_, leaves, forms) = GRAMMAR
        .iter()
        .find(|row| row.0 == letter)
        .expect("a row of the grammar");
    let is_leaf = random.u32(..3) >= depth;
    let choices = Vec::from_iter(if is_leaf { leaves } else { forms }.split(" ; "));
    let chosen = random.choice(choices).expect("a choice");
    if is_leaf {
        return format!("({chosen})");
    }
    let mut parts = chosen.split('$');
    let mut made = parts.next().expect("a first part").to_owned();
    for part in parts {
        made += &generate(part.chars().next().expect("a letter"), depth - 1, random);
        made += &part[1..];
    }
    format!("({made})")
}
