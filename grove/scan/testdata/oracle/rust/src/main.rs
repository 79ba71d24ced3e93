//! Reads paths from stdin. Prints path, line and name of each definition that syn sees, or !path.
//! Under #[cfg(test)] and inside tests, only tests count.
use syn::{visit::{self, Visit}, Attribute, Ident, ImplItem, Item};

struct Finder<'a> {
    path: &'a str,
    test_only: bool,
}

fn is_test(attrs: &[Attribute]) -> bool {
    attrs.iter().any(|a| a.path.segments.last().is_some_and(|s| s.ident == "test"))
}

fn is_cfg_test(attrs: &[Attribute]) -> bool {
    attrs.iter().any(|a| {
        let condition = a.tokens.to_string().replace(' ', "");
        a.path.is_ident("cfg") && (condition == "(test)" || condition.starts_with("(all(test,"))
    })
}

impl Finder<'_> {
    fn enter(&mut self, attrs: &[Attribute], name: Option<&Ident>, inside: impl FnOnce(&mut Self)) {
        let outer = self.test_only;
        self.test_only |= is_test(attrs) || is_cfg_test(attrs);
        if let Some(name) = name.filter(|_| !self.test_only || is_test(attrs)) {
            println!("{}\t{}\t{}", self.path, name.span().start().line, name);
        }
        inside(self);
        self.test_only = outer;
    }
}

impl<'ast> Visit<'ast> for Finder<'_> {
    fn visit_item(&mut self, item: &'ast Item) {
        let (attrs, name): (&[Attribute], _) = match item {
            Item::Fn(i) => (&i.attrs, Some(&i.sig.ident)),
            Item::Struct(i) => (&i.attrs, Some(&i.ident)),
            Item::Enum(i) => (&i.attrs, Some(&i.ident)),
            Item::Union(i) => (&i.attrs, Some(&i.ident)),
            Item::Trait(i) => (&i.attrs, Some(&i.ident)),
            Item::Type(i) => (&i.attrs, Some(&i.ident)),
            Item::Mod(i) => (&i.attrs, Some(&i.ident)),
            Item::Macro(i) => (&i.attrs, i.ident.as_ref()),
            Item::Impl(i) => (&i.attrs, None),
            _ => (&[], None),
        };
        self.enter(attrs, name, |finder| visit::visit_item(finder, item));
    }

    fn visit_impl_item(&mut self, item: &'ast ImplItem) {
        let (attrs, name): (&[Attribute], _) = match item {
            ImplItem::Method(i) => (&i.attrs, Some(&i.sig.ident)),
            ImplItem::Type(i) => (&i.attrs, Some(&i.ident)),
            _ => (&[], None),
        };
        self.enter(attrs, name, |finder| visit::visit_impl_item(finder, item));
    }

    fn visit_trait_item_method(&mut self, i: &'ast syn::TraitItemMethod) {
        self.enter(&i.attrs, Some(&i.sig.ident), |finder| visit::visit_trait_item_method(finder, i));
    }

    fn visit_trait_item_type(&mut self, i: &'ast syn::TraitItemType) {
        self.enter(&i.attrs, Some(&i.ident), |_| {});
    }

    fn visit_foreign_item_fn(&mut self, i: &'ast syn::ForeignItemFn) {
        self.enter(&i.attrs, Some(&i.sig.ident), |_| {});
    }

    // What a macro is given counts where it parses as items.
    fn visit_macro(&mut self, call: &'ast syn::Macro) {
        let quotes = call.path.segments.last().is_some_and(|s| s.ident.to_string().contains("quote"));
        if let (false, Ok(file)) = (quotes, syn::parse2::<syn::File>(call.tokens.clone())) {
            self.visit_file(&file);
        }
    }
}

fn main() {
    for path in std::io::stdin().lines().map_while(Result::ok) {
        match std::fs::read_to_string(&path).ok().and_then(|text| syn::parse_file(&text).ok()) {
            Some(file) => Finder { path: &path, test_only: false }.visit_file(&file),
            None => println!("!{path}"),
        }
    }
}
