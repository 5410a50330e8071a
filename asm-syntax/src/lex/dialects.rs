//! One lexer for each dialect: the common rules, and then its own.

use logos::Logos;

use super::token::Atom::*;
use super::token::Fault;
use super::token::TokenKind::{self, *};
use crate::tree::BinaryOp::*;
use crate::tree::Bracket::*;
use crate::tree::Joint::*;
use crate::tree::UnaryOp;

macro_rules! lexer {
    ($name:ident: $(#[$($rule:tt)*])*) => {
        #[derive(Logos)]
        #[logos(utf8 = false)]
        #[logos(skip r"[ \t\x0b\x0c]+")]
        #[logos(subpattern tail = r"[0-9A-Za-z_$]")]
        #[logos(subpattern exponent = r"[eE][+-]?[0-9]+")]
        #[logos(subpattern decimal = r"([0-9]*\.[0-9]+(?&exponent)?|[0-9]+\.?(?&exponent))")]
        pub enum $name {
            #[token("\n", |_| End)]
            #[token("//", |_| LineComment)]
            #[token("/*", |_| BlockComment)]
            #[token("#", |_| Hash)]
            #[regex(r"([0-9]+|0[xX][0-9a-fA-F]+|0[bB][01]+)[uU]?[lL]{0,2}", |_| Atom(Int), priority = 9)]
            #[regex(r"(?&decimal)", |_| Atom(Float), priority = 9)]
            #[regex(r"0[xX]([0-9a-fA-F]+\.?|[0-9a-fA-F]*\.[0-9a-fA-F]+)[pP][+-]?[0-9]+", |_| Atom(Float), priority = 9)]
            #[regex(r"[0-9]+[bf]", |_| Atom(LocalLabel), priority = 7)]
            #[regex(r"(0[xX]|0[bB][0-9]|[0-9]+\.[0-9])(?&tail)*", |_| Bad(Fault::Number), priority = 3)]
            #[regex(br#""([^"\\\n]|\\[^\n])*""#, |_| Atom(Str))]
            #[token("\"", |_| Bad(Fault::OpenString))]
            #[regex(br"'([^\\\n\x80-\xff]|\\[^\n\x80-\xff])'", |_| Atom(Char))]
            #[token("'", |_| Bad(Fault::Quote))]
            #[regex(r"\\([0-9A-Za-z_$.]*|@|\+)", |_| Bad(Fault::Parameter))]
            #[token(",", |_| Comma)]
            #[token("@", |_| At)]
            #[token(":", |_| Joint(Colon))]
            #[token("=", |_| Joint(Equals))]
            #[token("(", |_| Open(Round))]
            #[token(")", |_| Close(Round))]
            #[token("[", |_| Open(Square))]
            #[token("]", |_| Close(Square))]
            #[token("{", |_| Open(Curly))]
            #[token("}", |_| Close(Curly))]
            #[token("~", |_| Prefix(UnaryOp::Complement))]
            #[token("!", |_| Binary(OrNot))]
            #[token("+", |_| Binary(Add))]
            #[token("-", |_| Binary(Subtract))]
            #[token("*", |_| Binary(Multiply))]
            #[token("/", |_| Binary(Divide))]
            #[token("%", |_| Binary(Remainder))]
            #[token("<<", |_| Binary(ShiftLeft))]
            #[token(">>", |_| Binary(ShiftRight))]
            #[token("&", |_| Binary(And))]
            #[token("|", |_| Binary(Or))]
            #[token("^", |_| Binary(Xor))]
            #[token("==", |_| Binary(Equal))]
            #[regex("!=|<>", |_| Binary(NotEqual))]
            #[token("<", |_| Binary(Less))]
            #[token("<=", |_| Binary(LessOrEqual))]
            #[token(">", |_| Binary(Greater))]
            #[token(">=", |_| Binary(GreaterOrEqual))]
            #[token("&&", |_| Binary(LogicalAnd))]
            #[token("||", |_| Binary(LogicalOr))]
            $(#[$($rule)*])*
            Token(TokenKind),
        }

        impl From<$name> for TokenKind {
            #[inline]
            fn from($name::Token(kind): $name) -> Self {
                kind
            }
        }
    };
}

lexer! { Llvm:
    #[token(";", |_| LineComment)]
    #[regex(r"[A-Za-z_$.][0-9A-Za-z_$.]*", |_| Atom(Word), priority = 2)]
    #[regex(r"[0-9]+\.", |_| Atom(Float), priority = 9)]
    #[regex(r"[0-9][0-9A-Za-z_$.]*", |_| Bad(Fault::Number), priority = 1)]
}

lexer! { Envy:
    #[token(";", |_| End)]
    #[token("/+", |_| NestingComment)]
    #[regex(r"[0-9A-Za-z_$.][0-9A-Za-z_$.]*", |_| Atom(Word), priority = 2)]
    #[regex(r"[0-9]+\.", |_| Atom(Float), priority = 9)]
    #[regex(r"#([A-Za-z_$.][0-9A-Za-z_$.]*|[0-9]+[bf])", |_| Atom(Symbol))]
    #[regex(r"\+[+=]", |_| Joint(Increment))]
    #[regex(r"-[-=]", |_| Joint(Decrement))]
}

lexer! { Sass:
    #[token(";", |_| End)]
    #[regex(r#"\(\*"[^"\n]*"\*\)"#, |_| Annotation)]
    #[regex(r"(?&tail)+", |_| Atom(Word), priority = 2)]
    #[regex(r"\.(?&tail)*", |_| Dotted, priority = 2)]
    #[regex(r"INF|QNAN|SNAN", |_| Atom(Float), priority = 9)]
    #[regex(r"`\([0-9A-Za-z_$.]+\)", |_| Atom(Symbol))]
    // Loose, so that the target can say what is wrong with a near miss.
    #[regex(r"(--?|[0-9a-fA-F]{1,3})(:[0-9A-Za-z-]{1,2}){3,5}", |_| Atom(Raw), priority = 9)]
}

lexer! { Cudasm:
    #[regex(r"(?&tail)+", |_| Atom(Word), priority = 2)]
    #[regex(r"\.(?&tail)*", |_| Dotted, priority = 2)]
    #[regex(r"((?&decimal)|[0-9]+\.?)f", |_| Atom(Float), priority = 8)]
    #[token("+=", |_| Joint(Increment))]
    #[token("-=", |_| Joint(Decrement))]
}

lexer! { Applegpu:
    #[token(";", |_| End)]
    #[regex(r"[0-9A-Za-z_](?&tail)*", |_| Atom(Word), priority = 2)]
    #[regex(r"\.(?&tail)*", |_| Dotted, priority = 2)]
    #[token("$", |_| Atom(Punct))]
}
