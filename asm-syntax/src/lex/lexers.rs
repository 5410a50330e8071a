//! One lexer for each dialect, made of the common rules followed by the dialect's own.
//!
//! Any rule may call `stop`. Rules for frequent tokens call `keep` instead, which is faster but generates more code.

use logos::Logos;

use super::sink::{Sink, keep, keep_spaced, stop};
use super::token::Atom::*;
use super::token::Fault;
use super::token::TokenKind::*;
use crate::tree::BinaryOp::*;
use crate::tree::Bracket::*;
use crate::tree::Joint::*;
use crate::tree::UnaryOp;

macro_rules! lexer {
    ($name:ident: $(#[$($rule:tt)*])*) => {
        #[derive(Logos)]
        #[logos(utf8 = false, extras = Sink)]
        #[logos(subpattern blank = r"[ \t\x0b\x0c]")]
        // A single whitespace character has its own rule, which avoids the loop.
        #[logos(skip r"(?&blank)")]
        #[logos(skip r"(?&blank){2,}")]
        #[logos(subpattern tail = r"[0-9A-Za-z_$]")]
        #[logos(subpattern exponent = r"[eE][+-]?[0-9]+")]
        #[logos(subpattern decimal = r"([0-9]*\.[0-9]+(?&exponent)?|[0-9]+\.?(?&exponent))")]
        // The SASS control prefix. The pattern is loose, so that the target can explain a near miss.
        #[logos(subpattern control = r"(--?|[0-9a-fA-F]{1,3})(:[0-9A-Za-z-]{1,2}){3,5}")]
        pub enum $name {
            #[token("\n", |lex| stop(lex, End))]
            #[token("//", |lex| stop(lex, LineComment))]
            #[token("/*", |lex| stop(lex, BlockComment))]
            #[token("#", |lex| stop(lex, Hash))]
            #[regex(r"([0-9]+|0[xX][0-9a-fA-F]+|0[bB][01]+)[uU]?[lL]{0,2}", |lex| keep(lex, Atom(Int)), priority = 9)]
            #[regex(r"(?&decimal)", |lex| stop(lex, MaybeFloat), priority = 9)]
            #[regex(r"0[xX]([0-9a-fA-F]+\.?|[0-9a-fA-F]*\.[0-9a-fA-F]+)[pP][+-]?[0-9]+",
                |lex| stop(lex, MaybeFloat), priority = 9)]
            #[regex(r"[0-9]+[bf]", |lex| stop(lex, Atom(LocalLabel)), priority = 7)]
            #[regex(r"(0[xX]|0[bB][0-9]|[0-9]+\.[0-9])(?&tail)*", |lex| stop(lex, Bad(Fault::Number)), priority = 3)]
            #[regex(br#""([^"\\\n]|\\[^\n])*""#, |lex| stop(lex, Atom(Str)))]
            #[token("\"", |lex| stop(lex, Bad(Fault::OpenString)))]
            #[regex(br"'([^\\\n\x80-\xff]|\\[^\n\x80-\xff])'", |lex| stop(lex, Atom(Char)))]
            #[token("'", |lex| stop(lex, Bad(Fault::Quote)))]
            #[regex(r"\\([0-9A-Za-z_$.]*|@|\+)", |lex| stop(lex, Bad(Fault::Parameter)))]
            #[token(",", |lex| keep(lex, Comma))]
            #[token(", ", |lex| keep_spaced(lex, Comma))]
            #[token("@", |lex| keep(lex, At))]
            #[token(":", |lex| keep(lex, Joint(Colon)))]
            #[token("=", |lex| stop(lex, Joint(Equals)))]
            #[token("(", |lex| keep(lex, Open(Round)))]
            #[token(")", |lex| keep(lex, Close(Round)))]
            #[token(") ", |lex| keep_spaced(lex, Close(Round)))]
            #[token("[", |lex| keep(lex, Open(Square)))]
            #[token("]", |lex| keep(lex, Close(Square)))]
            #[token("{", |lex| stop(lex, Open(Curly)))]
            #[token("}", |lex| stop(lex, Close(Curly)))]
            #[token("~", |lex| stop(lex, Prefix(UnaryOp::Complement)))]
            #[token("!", |lex| stop(lex, Binary(OrNot)))]
            #[token("+", |lex| keep(lex, Binary(Add)))]
            #[token("-", |lex| keep(lex, Binary(Subtract)))]
            #[token("*", |lex| stop(lex, Binary(Multiply)))]
            #[token("/", |lex| stop(lex, Binary(Divide)))]
            #[token("%", |lex| stop(lex, Binary(Remainder)))]
            #[token("<<", |lex| stop(lex, Binary(ShiftLeft)))]
            #[token(">>", |lex| stop(lex, Binary(ShiftRight)))]
            #[token("&", |lex| stop(lex, Binary(And)))]
            #[token("|", |lex| stop(lex, Binary(Or)))]
            #[token("^", |lex| stop(lex, Binary(Xor)))]
            #[token("==", |lex| stop(lex, Binary(Equal)))]
            #[regex("!=|<>", |lex| stop(lex, Binary(NotEqual)))]
            #[token("<", |lex| stop(lex, Binary(Less)))]
            #[token("<=", |lex| stop(lex, Binary(LessOrEqual)))]
            #[token(">", |lex| stop(lex, Binary(Greater)))]
            #[token(">=", |lex| stop(lex, Binary(GreaterOrEqual)))]
            #[token("&&", |lex| stop(lex, Binary(LogicalAnd)))]
            #[token("||", |lex| stop(lex, Binary(LogicalOr)))]
            $(#[$($rule)*])*
            Stopped,
        }
    };
}

lexer! { Llvm:
    #[token(";", |lex| stop(lex, LineComment))]
    #[regex(r"[A-Za-z_$.][0-9A-Za-z_$.]*", |lex| keep(lex, Atom(Word)), priority = 2)]
    #[regex(r"[A-Za-z_$][0-9A-Za-z_$.]* ", |lex| keep_spaced(lex, Atom(Word)))]
    #[regex(r"[0-9]+\.", |lex| stop(lex, MaybeFloat), priority = 9)]
    #[regex(r"[0-9][0-9A-Za-z_$.]*", |lex| stop(lex, Bad(Fault::Number)), priority = 1)]
    // The dimensions of an image are the only names that start with a digit.
    #[regex(r"[123]D(_MSAA)?(_ARRAY)?", |lex| {
        let is_name = lex.source()[..lex.span().start].ends_with(b"dim:");
        stop(lex, if is_name { Atom(Word) } else { Bad(Fault::Number) })
    }, priority = 9)]
    #[token("::", |lex| stop(lex, Atom(Punct)))]
}

lexer! { Envy:
    #[token(";", |lex| stop(lex, End))]
    #[token("/+", |lex| stop(lex, NestingComment))]
    #[regex(r"[0-9A-Za-z_$.][0-9A-Za-z_$.]*", |lex| keep(lex, Atom(Word)), priority = 2)]
    #[regex(r"[A-Za-z_$][0-9A-Za-z_$.]* ", |lex| keep_spaced(lex, Atom(Word)))]
    #[regex(r"[0-9]+\.", |lex| stop(lex, MaybeFloat), priority = 9)]
    #[regex(r"#([A-Za-z_$.][0-9A-Za-z_$.]*|[0-9]+[bf])", |lex| stop(lex, Atom(Symbol)))]
    #[regex(r"\+[+=]", |lex| stop(lex, Joint(Increment)))]
    #[regex(r"-[-=]", |lex| stop(lex, Joint(Decrement)))]
}

lexer! { Sass:
    #[token(";", |lex| stop(lex, End))]
    #[regex(r#"\(\*"[^"\n]*"\*\)"#, |lex| stop(lex, Annotation))]
    #[regex(r"(?&tail)+", |lex| keep(lex, Atom(Word)), priority = 2)]
    #[regex(r"[A-Za-z_$](?&tail)* ", |lex| keep_spaced(lex, Atom(Word)), priority = 2)]
    #[regex(r"\.(?&tail)*", |lex| keep(lex, Dotted), priority = 2)]
    #[regex(r"\.[A-Za-z_$](?&tail)* ", |lex| keep_spaced(lex, Dotted))]
    #[regex(r"INF|QNAN|SNAN", |lex| stop(lex, MaybeFloat), priority = 9)]
    #[regex(r"(INF|QNAN|SNAN) ", |lex| keep_spaced(lex, MaybeFloat), priority = 9)]
    #[regex(r"`\([0-9A-Za-z_$.]+\)", |lex| stop(lex, Atom(Symbol)))]
    #[regex(r"(?&control)", |lex| keep(lex, Atom(Raw)), priority = 9)]
    // This is CuAssembler's syntax.
    #[regex(r"\[B[0-9-]+(:[0-9A-Za-z-]{1,4}){3,5}\]", |lex| stop(lex, Atom(Raw)))]
    #[regex(r"(?&control) ", |lex| keep_spaced(lex, Atom(Raw)), priority = 9)]
}

lexer! { Cudasm:
    #[regex(r"(?&tail)+", |lex| keep(lex, Atom(Word)), priority = 2)]
    #[regex(r"\.(?&tail)*", |lex| keep(lex, Dotted), priority = 2)]
    #[regex(r"((?&decimal)|[0-9]+\.?)f", |lex| stop(lex, MaybeFloat), priority = 8)]
    #[token("+=", |lex| stop(lex, Joint(Increment)))]
    #[token("-=", |lex| stop(lex, Joint(Decrement)))]
}

lexer! { Applegpu:
    #[token(";", |lex| stop(lex, End))]
    #[regex(r"[0-9A-Za-z_](?&tail)*", |lex| keep(lex, Atom(Word)), priority = 2)]
    #[regex(r"[A-Za-z_](?&tail)* ", |lex| keep_spaced(lex, Atom(Word)))]
    #[regex(r"\.(?&tail)*", |lex| keep(lex, Dotted), priority = 2)]
    #[regex(r"\.[A-Za-z_$](?&tail)* ", |lex| keep_spaced(lex, Dotted))]
    #[token("$", |lex| stop(lex, Atom(Punct)))]
}
