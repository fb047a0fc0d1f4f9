"""Layouts for conversation: each message is a heading and a block, as in a chat."""

from typing import Any

from ops.client.manifest import Json
from ops.client.show.generic import show_fields, without
from ops.client.show.screen import Screen
from ops.client.show.values import cell, is_empty, is_said


def place(item: Json) -> str:
    if item.get("task"):
        return cell(item["task"])
    within = f" #{cell(item['channel'])}" if item.get("channel") else f" @{cell(item['to'])}" if item.get("to") else ""
    return cell(item.get("project")) + within


def was_cut(value: Any) -> bool:
    if is_said(value):
        return bool(value.get("truncated"))
    return isinstance(value, dict | list) and any(map(was_cut, value.values() if isinstance(value, dict) else value))


def question(screen: Screen, asked: Json, indent: str = "") -> None:
    screen.gap()
    state = "answered" if asked["answer"] else "open"
    title = f"{screen.styled(cell(asked['question']), bold=True)}  {state}, for {cell(asked['mentions'])}"
    screen.block(title, asked["text"], indent)
    if asked["answer"]:
        screen.block("Answer", asked["answer"], indent + "  ")
    elif asked["choices"]:
        screen.pairs({"choices": asked["choices"]}, indent + "  ")


def questions(screen: Screen, reply: Json) -> None:
    for asked in reply["questions"]:
        question(screen, asked)
    _end(screen, reply, "questions")


def comments(screen: Screen, reply: Json) -> None:
    _posts(screen, reply, "comments")


def chat(screen: Screen, reply: Json) -> None:
    screen.heading(place(reply))
    _posts(screen, without(reply, "project", "channel", "to"), "messages")


def _posts(screen: Screen, reply: Json, name: str) -> None:
    for post in reply[name]:
        if post.get("question"):
            question(screen, post["question"])
            continue
        screen.gap()
        answers = f", answering {cell(post['reply_to'])}" if post.get("reply_to") else ""
        screen.block(screen.styled(cell(post["message"]), bold=True) + answers, post["text"])
    _end(screen, reply, name)


def _end(screen: Screen, reply: Json, name: str) -> None:
    if is_empty(reply[name]):
        screen.line(f"No {name}.")
    if was_cut(reply[name]):
        screen.gap()
        screen.note("Some text was cut short. For all of it, add: --full")
    show_fields(screen, without(reply, name))
