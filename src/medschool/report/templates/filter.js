// Shows the articles that hold the search words and pass the page's own `matches`.
const [words, shown] = ["words", "shown"].map((id) => document.getElementById(id));
const articles = [...document.querySelectorAll("article")];
const texts = articles.map((article) => article.textContent.toLowerCase());
function filter() {
  const wanted = words.value.trim().toLowerCase();
  let count = 0;
  articles.forEach((article, number) => {
    const keep = matches(article) && texts[number].includes(wanted);
    article.hidden = !keep;
    count += keep;
  });
  shown.value = `${count.toLocaleString("en")} of ${articles.length.toLocaleString("en")} questions`;
}
document.querySelector(".filters").addEventListener("input", filter);
addEventListener("pageshow", filter);
